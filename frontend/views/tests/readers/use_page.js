// Works each figure by keyboard, and reports what a reader would see.

import { drawn, examine } from "./browser.js";

/** @import { KeyInput } from "puppeteer-core" */

await examine(process.argv.slice(2), async (page) => {
  /** @param {string} selector */
  const text = (selector) => page.$$eval(selector, (found) => found[0]?.textContent);

  /** @type {(figure: string, control: string, keys: KeyInput[]) => Promise<string | null | undefined>} */
  async function operate(figure, control, keys) {
    if (!(await page.$(figure))) return undefined;
    await page.focus(`${figure} ${control}`);
    for (const key of keys) await page.keyboard.press(key);
    await drawn(page);
    return text(`${figure} .readout`);
  }

  /** How many of the timeline's pixels have the colour of each key. */
  const pixels = () =>
    page.$$eval(".timeline .key i", (keys) => {
      const canvas = document.querySelector("canvas");
      const copy = new OffscreenCanvas(canvas?.width ?? 1, canvas?.height ?? 1).getContext("2d");
      if (!canvas || !copy) return {};
      copy.drawImage(canvas, 0, 0);
      const image = new Uint32Array(copy.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
      const counts = keys.map((key) => {
        const [red, green, blue] = getComputedStyle(key).backgroundColor.match(/\d+/g)?.map(Number) ?? [];
        const [wanted] = new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer);
        return [key.className, image.filter((pixel) => pixel === wanted).length];
      });
      return Object.fromEntries(counts);
    });
  const background = () => page.$eval("body", (body) => getComputedStyle(body).backgroundColor);

  const seen = {
    headline: await text("h1"),
    sections: await page.$$eval("h2", (titles) => titles.map((title) => title.textContent)),
    marked: await text(".source .marked"),
    images: (await page.$$("img")).length,
    plotted: (await page.$$(".plot g.line path")).length,
    rank: await operate("#ranks .heat", ".cells", ["ArrowRight", "ArrowRight"]),
    traffic: await operate("#messages .heat", ".cells", ["ArrowDown", "ArrowDown", "ArrowDown", "ArrowLeft"]),
    frame: await operate(".flame", ".graph", ["ArrowDown", "ArrowDown", "Enter"]),
    wait: await operate(".timeline", "canvas", ["+", "ArrowRight", "n", "l"]),
    near: await pixels(),
    whole: await operate(".timeline", "canvas", ["0"]).then(() => text(".timeline .status")),
    far: await pixels(),
    light: await background(),
  };
  await page.$$eval(".switcher .choices button, button#theme", (buttons) =>
    buttons.forEach((button) => button.click()),
  );
  await drawn(page);
  return { ...seen, dark: await background() };
});
