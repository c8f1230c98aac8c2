import typescript from "typescript-eslint";

export default [{ ignores: ["dist"] }, ...typescript.configs.strict];
