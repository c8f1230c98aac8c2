// A cursor for heat maps, moved by pointer or keys.

import { all, onKeys, one, readout } from "page/dom.js";

/** @param {HTMLElement} figure */
export function startHeat(figure) {
  const grid = one(figure, ".cells");
  const cells = all(grid, "i");
  const columns = Number(grid.dataset.columns);
  const say = readout(figure);
  let current = 0;

  /** @param {number} index */
  function select(index) {
    if (!cells[index]) return;
    cells[current].classList.remove("current");
    current = index;
    cells[current].classList.add("current");
    say(cells[current].title);
  }

  cells.forEach((cell, index) => cell.addEventListener("pointerenter", () => select(index)));
  grid.addEventListener("focus", () => select(current));
  onKeys(grid, {
    ArrowLeft: () => select(current - 1),
    ArrowRight: () => select(current + 1),
    ArrowUp: () => select(current - columns),
    ArrowDown: () => select(current + columns),
  });
}
