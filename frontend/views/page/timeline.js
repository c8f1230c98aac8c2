// Panning, zooming and pointing in the timeline.

import { all, onKeys, one, readout } from "page/dom.js";
import { LEFT, Painter, TOP } from "page/painter.js";
import { countUpTo } from "page/spans.js";
import { readTrace } from "page/trace.js";
import { clamp, duration } from "page/units.js";

/** @import { Colours, View } from "page/painter.js" */
/** @import { Trace } from "page/trace.js" */

const TALLEST = 560;
const SHORTEST_SPAN = 100;

/**
 * @param {HTMLElement} figure
 * @returns {Colours}
 */
function coloursOf(figure) {
  /** @param {string} name */
  const key = (name) => getComputedStyle(one(figure, `.key .${name}`)).backgroundColor;
  const text = getComputedStyle(one(figure, "canvas")).color;
  return {
    work: key("work"),
    call: key("call"),
    waiting: key("waiting"),
    path: key("path"),
    message: key("message"),
    text,
  };
}

/**
 * A few iterations from the middle of the window, but no more calls than can be told apart.
 * @param {Trace} trace
 * @returns {View}
 */
function firstView({ nanos, iteration, lanes }) {
  const calls = lanes.reduce((most, lane) => Math.max(most, lane.calls.starts.length), 1);
  const span = Math.min(nanos, iteration * 4 || nanos, (nanos * 60) / calls);
  const laneHeight = clamp(Math.floor(TALLEST / lanes.length), 17, 56);
  const height = TOP + Math.min(TALLEST, lanes.length * laneHeight);
  return { start: (nanos - span) / 2, span, scroll: 0, width: 0, height, laneHeight };
}

/**
 * @param {Trace} trace
 * @param {number} lane
 * @param {number} time
 * @param {number} slack
 */
function describe(trace, lane, time, slack) {
  const { name, calls, waits } = trace.lanes[lane];
  const [call, wait] = [calls.at(time, slack), waits.at(time, slack)];
  const facts = [];
  if (call !== undefined) {
    facts.push(
      `${duration(calls.ends[call] - calls.starts[call])} in ${trace.sites[calls.fields[0][call]]?.text}`,
    );
  }
  if (wait !== undefined) {
    const [culprit, property] = waits.fields.map((field) => field[wait]);
    const length = duration(waits.ends[wait] - waits.starts[wait]);
    facts.push(`waits ${length} for rank ${culprit} (${trace.properties[property]})`);
  }
  return `${name}: ${facts.join("; ") || "outside MPI"}`;
}

/** @param {HTMLElement} figure */
export function startTimeline(figure) {
  const trace = readTrace(JSON.parse(figure.dataset.names ?? ""), one(figure, "script").textContent ?? "");
  const canvas = /** @type {HTMLCanvasElement} */ (one(figure, "canvas"));
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const status = one(figure, ".status");
  const say = readout(figure);
  const view = firstView(trace);
  let colours = coloursOf(figure);
  let pendingFrame = 0;
  let visitedWait = -1;

  function redraw() {
    view.start = clamp(view.start, 0, trace.nanos - view.span);
    view.scroll = clamp(view.scroll, 0, trace.lanes.length * view.laneHeight - (view.height - TOP));
    pendingFrame ||= requestAnimationFrame(() => {
      pendingFrame = 0;
      if (view.width <= LEFT) return;
      const remarks = new Painter(context, trace, view, colours).paint();
      const shown = `${duration(view.span)} from ${duration(view.start, view.span / 100)}`;
      status.textContent = [shown, ...remarks].join("; ");
    });
  }

  /**
   * @param {number} across as a part of the width
   * @param {number} down in pixels
   */
  function pan(across, down) {
    view.start += across * view.span;
    view.scroll += down;
    redraw();
  }

  /**
   * @param {number} factor
   * @param {number} fixed the place that stays put, as a part of the width
   */
  function zoom(factor, fixed = 0.5) {
    const span = Math.min(Math.max(view.span * factor, SHORTEST_SPAN), trace.nanos);
    view.start += (view.span - span) * fixed;
    view.span = span;
    redraw();
  }

  /**
   * Centres the wait that scores highest, of each lane's candidate.
   * @param {(waits: Trace["path"]) => number} candidate
   * @param {(start: number, end: number) => number} score
   */
  function visit(candidate, score) {
    const found = trace.lanes.flatMap(({ waits }, lane) => {
      const index = candidate(waits);
      return index < waits.starts.length
        ? [{ lane, start: waits.starts[index], end: waits.ends[index] }]
        : [];
    });
    if (found.length === 0) return say("No further wait.");
    const { lane, start, end } = found.reduce((a, b) =>
      score(b.start, b.end) > score(a.start, a.end) ? b : a,
    );
    visitedWait = start;
    view.span = Math.min(
      trace.nanos,
      clamp(view.span, Math.max(3 * (end - start), SHORTEST_SPAN), 40 * (end - start)),
    );
    view.start = (start + end - view.span) / 2;
    view.scroll = lane * view.laneHeight - view.height / 2;
    say(describe(trace, lane, (start + end) / 2, 0));
    redraw();
  }

  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowLeft: () => pan(-0.1, 0),
    ArrowRight: () => pan(0.1, 0),
    ArrowUp: () => pan(0, -3 * view.laneHeight),
    ArrowDown: () => pan(0, 3 * view.laneHeight),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: () => zoom(Infinity),
    l() {
      /** @type {(waits: Trace["path"], index: number) => number} */
      const length = ({ sums }, index) => sums[index + 1] - sums[index];
      visit(
        (waits) =>
          waits.starts.reduce(
            (best, _, index) => (length(waits, index) > length(waits, best) ? index : best),
            0,
          ),
        (start, end) => end - start,
      );
    },
    n() {
      const after =
        visitedWait >= view.start && visitedWait <= view.start + view.span ? visitedWait : view.start;
      visit(
        (waits) => countUpTo(waits.starts, after),
        (start) => -start,
      );
    },
  };
  onKeys(canvas, actions);
  all(figure, "button").forEach((button) =>
    button.addEventListener("click", actions[button.dataset.key ?? ""]),
  );

  /** @param {MouseEvent} event */
  const partAcross = (event) => (event.offsetX - LEFT) / (view.width - LEFT);
  canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  canvas.addEventListener("pointermove", (event) => {
    const perPixel = 1 / (view.width - LEFT);
    if (canvas.hasPointerCapture(event.pointerId)) return pan(-event.movementX * perPixel, -event.movementY);
    const lane = Math.floor((event.offsetY - TOP + view.scroll) / view.laneHeight);
    if (event.offsetX < LEFT || event.offsetY < TOP || lane >= trace.lanes.length) return say();
    say(describe(trace, lane, view.start + partAcross(event) * view.span, perPixel * view.span));
  });
  canvas.addEventListener("wheel", (event) => {
    // A bare wheel scrolls the page, unless the timeline has been given the focus.
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
    event.preventDefault();
    pan(event.deltaX / view.width, 0);
    zoom(2 ** clamp(event.deltaY / 200, -1, 1), clamp(partAcross(event), 0, 1));
  });
  document.addEventListener("theme", () => {
    colours = coloursOf(figure);
    redraw();
  });

  canvas.style.height = `${view.height}px`;
  new ResizeObserver(() => {
    view.width = canvas.clientWidth;
    [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    redraw();
  }).observe(canvas);
}
