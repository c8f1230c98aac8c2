// Draws one view of the timeline.

import { countUpTo } from "page/spans.js";
import { clamp, duration } from "page/units.js";

/** @import { Spans } from "page/spans.js" */
/** @import { Lane, Trace } from "page/trace.js" */

/**
 * @typedef {object} View
 * @property {number} start the time at the left edge
 * @property {number} span the time across
 * @property {number} scroll pixels of lanes above the top
 * @property {number} width
 * @property {number} height
 * @property {number} laneHeight
 */

/** @typedef {Record<"work" | "call" | "waiting" | "path" | "message" | "text", string>} Colours */

/** The room for the lanes' names, and for the time axis. */
export const LEFT = 84;
export const TOP = 24;

/** Where spans come closer than this many pixels, a lane shows the share of time that they cover. */
const BIN = 4;
const MOST_ARROWS = 400;
const MOST_SCANNED = 50_000;

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Trace} trace
   * @param {View} view
   * @param {Colours} colours
   */
  constructor(context, trace, view, colours) {
    this.context = context;
    this.trace = trace;
    this.view = view;
    this.colours = colours;
    this.end = view.start + view.span;
    this.across = view.width - LEFT;
    this.barHeight = Math.round(view.laneHeight * (view.laneHeight > 24 ? 0.6 : 0.7));
    this.firstLane = Math.floor(view.scroll / view.laneHeight);
    this.endLane = Math.min(
      trace.lanes.length,
      Math.ceil((view.scroll + view.height - TOP) / view.laneHeight),
    );
  }

  /** @returns {string[]} what the reader must know of how this view is simplified */
  paint() {
    const { context, view } = this;
    const lanes = this.trace.lanes.slice(this.firstLane, this.endLane);
    context.clearRect(0, 0, view.width, view.height);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    context.fillStyle = this.colours.text;
    this.axis();
    context.save();
    this.clip(0);
    lanes.forEach((lane, index) =>
      context.fillText(lane.name, 0, this.middle(this.firstLane + index), LEFT - 6),
    );
    this.clip(LEFT);
    lanes.forEach((lane, index) => this.lane(lane, this.top(this.firstLane + index)));
    this.crossings();
    const hasArrows = this.messages();
    context.restore();
    const remarks = [];
    if (lanes.length < this.trace.lanes.length)
      remarks.push(`${lanes.length} of ${this.trace.lanes.length} rows, drag for more`);
    if (lanes.some((lane) => this.isCrowded(lane.calls))) remarks.push("heights show shares of time");
    if (!hasArrows) remarks.push("zoom in to see messages");
    return remarks;
  }

  /** @param {number} left */
  clip(left) {
    this.context.beginPath();
    this.context.rect(left, TOP, this.view.width, this.view.height);
    this.context.clip();
  }

  /** @param {number} time */
  x(time) {
    return LEFT + ((time - this.view.start) / this.view.span) * this.across;
  }

  /** @param {number} lane */
  top(lane) {
    return Math.round(TOP + lane * this.view.laneHeight - this.view.scroll);
  }

  /** @param {number} lane */
  middle(lane) {
    return this.top(lane) + this.barHeight / 2;
  }

  axis() {
    const rough = (this.view.span * 110) / this.across;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const first = Math.ceil(this.view.start / step);
    for (let tick = 0; tick <= this.view.span / step; tick++) {
      const time = (first + tick) * step;
      this.context.fillRect(Math.round(this.x(time)), 2, 1, TOP - 6);
      this.context.fillText(duration(time, step), this.x(time) + 4, 9);
    }
  }

  /**
   * @param {Lane} lane
   * @param {number} top
   */
  lane({ calls, waits, critical }, top) {
    const { context, colours, barHeight } = this;
    context.fillStyle = colours.work;
    context.fillRect(LEFT, top, this.across, barHeight);
    const crowded = this.isCrowded(calls);
    this.spans(calls, colours.call, top, barHeight, crowded);
    this.spans(waits, colours.waiting, top, barHeight, crowded);
    this.spans(critical, colours.path, top + barHeight, 3, this.isCrowded(critical));
    if (!crowded) this.callNames(calls, top + barHeight / 2);
  }

  /** @param {Spans} spans */
  isCrowded(spans) {
    const [first, end] = spans.within(this.view.start, this.end);
    return end - first > this.across / BIN;
  }

  /**
   * @param {Spans} spans
   * @param {string} colour
   * @param {number} top
   * @param {number} height
   * @param {boolean} crowded
   */
  spans(spans, colour, top, height, crowded) {
    const { context, view } = this;
    context.fillStyle = colour;
    if (crowded) {
      // Bins are fixed in time, so that they do not shimmer as the view pans.
      const bin = (view.span * BIN) / this.across;
      const origin = Math.floor(view.start / bin) * bin;
      const left = Math.round(this.x(origin));
      let before = spans.coveredBy(origin);
      for (let index = 0; index <= this.across / BIN + 1; index++) {
        const after = spans.coveredBy(origin + (index + 1) * bin);
        const filled = ((after - before) / bin) * height;
        if (filled > 0) context.fillRect(left + index * BIN, top + height - filled, BIN, filled);
        before = after;
      }
      return;
    }
    const [first, end] = spans.within(view.start, this.end);
    for (let index = first; index < end; index++) {
      const [left, right] = this.edges(spans, index);
      context.fillRect(left, top, Math.max(right - left, 0.5), height);
    }
  }

  /**
   * @param {Spans} spans
   * @param {number} index
   */
  edges(spans, index) {
    return [spans.starts[index], spans.ends[index]].map((time) => clamp(this.x(time), LEFT, this.view.width));
  }

  /**
   * @param {Spans} calls
   * @param {number} y
   */
  callNames(calls, y) {
    const [first, end] = calls.within(this.view.start, this.end);
    this.context.fillStyle = "#0b1017";
    for (let index = first; index < end; index++) {
      const [left, right] = this.edges(calls, index);
      const name = this.trace.sites[calls.fields[0][index]]?.call ?? "";
      if (right - left > name.length * 6.5 + 8) this.context.fillText(name, left + 4, y);
    }
  }

  /** Where the critical path passes from one lane to another, unless it is back too soon to see. */
  crossings() {
    const { path } = this.trace;
    if (this.isCrowded(path)) return;
    const [first, end] = path.within(this.view.start, this.end);
    this.context.fillStyle = this.colours.path;
    for (let index = Math.max(first, 1); index < end; index++) {
      const widths = [index - 1, index].map(
        (stretch) => this.x(path.ends[stretch]) - this.x(path.starts[stretch]),
      );
      if (Math.min(...widths) < 2) continue;
      const [from, to] = [index - 1, index].map(
        (stretch) => this.top(path.fields[0][stretch]) + this.barHeight,
      );
      this.context.fillRect(this.x(path.starts[index]) - 1, Math.min(from, to), 2, Math.abs(to - from) + 3);
    }
  }

  /** @returns {boolean} false if there are too many to draw */
  messages() {
    const { context, view } = this;
    const { sent, received, from, to } = this.trace.messages;
    const first = countUpTo(received, view.start);
    if (countUpTo(received, this.end) - first > MOST_SCANNED) return false;
    /** @param {number} lane */
    const isShown = (lane) => lane >= this.firstLane && lane < this.endLane;
    const shown = [];
    // The scan goes on past the right edge, for messages that are still on their way there.
    for (let index = first; index < Math.min(received.length, first + MOST_SCANNED); index++) {
      if (sent[index] <= this.end && (isShown(from[index]) || isShown(to[index]))) shown.push(index);
    }
    if (shown.length > Math.min(MOST_ARROWS, 60 * (this.endLane - this.firstLane))) return false;
    context.strokeStyle = context.fillStyle = this.colours.message;
    context.lineWidth = 0.8;
    for (const index of shown) {
      this.arrow(
        this.x(sent[index]),
        this.middle(from[index]),
        this.x(received[index]),
        this.middle(to[index]),
      );
    }
    return true;
  }

  /** @type {(fromX: number, fromY: number, toX: number, toY: number) => void} */
  arrow(fromX, fromY, toX, toY) {
    const { context } = this;
    const angle = Math.atan2(toY - fromY, toX - fromX);
    context.beginPath();
    context.moveTo(fromX, fromY);
    context.lineTo(toX, toY);
    context.stroke();
    context.beginPath();
    context.moveTo(toX, toY);
    for (const side of [-0.4, 0.4])
      context.lineTo(toX - 6 * Math.cos(angle + side), toY - 6 * Math.sin(angle + side));
    context.fill();
  }
}
