// Brings the page's figures to life. The text and tables need no script.

import { all, one } from "page/dom.js";
import { startFlame } from "page/flame.js";
import { startHeat } from "page/heat.js";
import { startTimeline } from "page/timeline.js";

/** @param {HTMLElement} switcher */
function startSwitcher(switcher) {
  const buttons = all(switcher, ":scope > .choices button");
  const views = all(switcher, ":scope > .view");
  buttons.forEach((button, chosen) => {
    button.addEventListener("click", () => {
      buttons.forEach((other, index) => other.setAttribute("aria-pressed", String(index === chosen)));
      views.forEach((view, index) => (view.hidden = index !== chosen));
    });
  });
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => document.dispatchEvent(new Event("theme")));
one(document, "#theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  document.dispatchEvent(new Event("theme"));
});

all(document, ".switcher").forEach(startSwitcher);
all(document, ".heat").forEach(startHeat);
all(document, ".flame").forEach(startFlame);
all(document, ".timeline").forEach(startTimeline);
