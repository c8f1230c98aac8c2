// Flame graphs of one or two groups of ranks, which zoom together.

import { all, onKeys, readout } from "page/dom.js";
import { clamp, percent } from "page/units.js";

/**
 * @typedef {object} Frame
 * @property {number} depth
 * @property {string} name
 * @property {number[]} shares of each group's time
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

/** Frames under this part of the graph's width are not drawn. */
const THINNEST = 0.002;
/** In a window of the usual width. */
const LETTERS_ACROSS = 140;

/**
 * @param {Pick<Frame, "depth" | "name" | "shares">[]} preorder
 * @returns {Frame | undefined} the root
 */
function link(preorder) {
  /** @type {Frame[]} */
  const path = [];
  for (const entry of preorder) {
    const frame = { ...entry, parent: path[entry.depth - 1], children: [] };
    frame.parent?.children.push(frame);
    path[entry.depth] = frame;
  }
  return path[0];
}

/**
 * The name, less as many leading namespaces as it takes to fit.
 * @param {string} name
 * @param {number} room in letters
 */
function label(name, room) {
  const scopes = name.split("::");
  while (scopes.length > 2 && scopes.join("::").length > room) scopes.shift();
  return scopes.join("::");
}

/** @param {Frame} frame */
function describe({ name, shares: [own, peers] }) {
  if (peers === undefined) return `${name}: ${percent(own)} of the time`;
  return `${name}: ${percent(own)} of the culprit's time, ${percent(peers)} of the peers'`;
}

/**
 * @param {Frame} frame
 * @param {number} left
 * @param {number} width
 */
function box(frame, left, width) {
  const [own, peers] = frame.shares;
  // The constant keeps a few stray samples from colouring a thin frame.
  const lead = peers === undefined ? -0.3 : (own - peers) / (Math.max(own, peers) + 0.02);
  const element = document.createElement("div");
  element.textContent = width > 0.02 ? label(frame.name, width * LETTERS_ACROSS) : "";
  element.style.cssText = `left:${left * 100}%; width:${width * 100}%; --row:${frame.depth};
    --tint:var(${lead > 0 ? "--more" : "--less"}); --strength:${Math.abs(lead) * 100}%`;
  return element;
}

/** @param {HTMLElement} figure */
export function startFlame(figure) {
  const root = link(JSON.parse(figure.dataset.frames ?? "[]"));
  if (!root) return;
  const graphs = all(figure, ".graph");
  const say = readout(figure);
  /** @type {Map<Frame, HTMLElement>[]} */
  let boxes = [];
  let current = root;

  /** @param {Frame | undefined} frame */
  function select(frame) {
    if (!frame) return;
    boxes.forEach((drawn) => drawn.get(current)?.classList.remove("current"));
    current = frame;
    boxes.forEach((drawn) => drawn.get(current)?.classList.add("current"));
    say(describe(frame));
  }

  /** @param {Frame} top */
  function zoom(top) {
    // One scale for both graphs, so that widths can be compared.
    const whole = Math.max(...top.shares);
    boxes = graphs.map((graph, group) => {
      /** @type {Map<Frame, HTMLElement>} */
      const drawn = new Map();
      for (let caller = top.parent; caller; caller = caller.parent) drawn.set(caller, box(caller, 0, 1));
      /** @type {(frame: Frame, left: number) => number} */
      const place = (frame, left) => {
        const width = frame.shares[group] / whole;
        if (width >= THINNEST) {
          drawn.set(frame, box(frame, left, width));
          frame.children.reduce((next, child) => place(child, next), left);
        }
        return left + width;
      };
      place(top, 0);
      for (const [frame, element] of drawn) {
        element.addEventListener("pointerenter", () => select(frame));
        element.addEventListener("click", () => zoom(frame));
      }
      graph.style.setProperty(
        "--rows",
        String(Math.max(0, ...[...drawn.keys()].map(({ depth }) => depth)) + 1),
      );
      graph.replaceChildren(...drawn.values());
      return drawn;
    });
  }

  graphs.forEach((graph, group) => {
    /** @param {Frame} [frame] */
    const callees = (frame) => frame?.children.filter((child) => boxes[group].has(child)) ?? [];
    /** @param {number} step */
    const sideways = (step) => {
      const siblings = callees(current.parent);
      select(siblings[clamp(siblings.indexOf(current) + step, 0, siblings.length - 1)]);
    };
    /** @param {Frame} frame */
    const zoomTo = (frame) => {
      zoom(frame);
      select(current);
    };
    graph.addEventListener("focus", () => select(current));
    onKeys(graph, {
      ArrowUp: () => select(current.parent),
      ArrowDown: () => select(callees(current).sort((a, b) => b.shares[group] - a.shares[group])[0]),
      ArrowLeft: () => sideways(-1),
      ArrowRight: () => sideways(1),
      Enter: () => zoomTo(current),
      Escape: () => zoomTo(root),
    });
  });
  zoom(root);
}
