// Numbers as the rest of the report writes them.

/** @type {[number, string][]} */
const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "us"],
];

/**
 * @param {number} nanos
 * @param {number} [resolution] the least difference that must show; by default about three digits do
 */
export function duration(nanos, resolution = nanos / 100) {
  const [size, unit] = UNITS.find(([size]) => nanos >= size) ?? [1, "ns"];
  const decimals = Math.ceil(Math.log10(size / Math.max(resolution, 1)) - 1e-9);
  return `${(nanos / size).toFixed(Math.max(decimals, 0))} ${unit}`;
}

/** @param {number} share */
export function percent(share) {
  return `${(share * 100).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

/**
 * @param {number} value
 * @param {number} least wins where the bounds cross
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
