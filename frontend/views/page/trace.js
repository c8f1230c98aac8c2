// Reads the events that `src/html/timeline.rs` encodes. Times are in nanoseconds.

import { Spans } from "page/spans.js";

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {Spans} calls with the index of the site
 * @property {Spans} waits with the rank waited for, and the index of the property
 * @property {Spans} critical its part of the critical path
 */

/**
 * @typedef {object} Names
 * @property {number} nanos the window's length
 * @property {number} iteration the main loop's period, or 0
 * @property {{call: string, text: string}[]} sites
 * @property {string[]} properties
 */

/** @typedef {Names & {lanes: Lane[], path: Spans, messages: ReturnType<typeof readMessages>}} Trace */

/**
 * @param {string} base64
 * @returns {() => number} the next varint
 */
function varints(base64) {
  const bytes = atob(base64);
  let position = 0;
  return () => {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = bytes.charCodeAt(position++);
      value += (byte & 127) * weight;
      if (!(byte & 128)) return value;
    }
  };
}

/**
 * @param {() => number} next
 * @param {number} fieldCount
 */
function readSpans(next, fieldCount) {
  const count = next();
  const [starts, ends] = [new Float64Array(count), new Float64Array(count)];
  const fields = Array.from({ length: fieldCount }, () => new Uint32Array(count));
  for (let index = 0, time = 0; index < count; index++) {
    starts[index] = time += next();
    ends[index] = time += next();
    for (let field = 0; field < fieldCount; field++) fields[field][index] = next();
  }
  return new Spans(starts, ends, fields);
}

/** @param {() => number} next */
function readMessages(next) {
  const count = next();
  const [sent, received] = [new Float64Array(count), new Float64Array(count)];
  const [from, to] = [new Uint32Array(count), new Uint32Array(count)];
  for (let index = 0, time = 0; index < count; index++) {
    received[index] = time += next();
    sent[index] = time - next();
    from[index] = next();
    to[index] = next();
  }
  return { sent, received, from, to };
}

/**
 * @param {Names} names
 * @param {string} base64
 * @returns {Trace}
 */
export function readTrace(names, base64) {
  const next = varints(base64);
  const threads = Array.from({ length: next() }, () => {
    const [rank, thread] = [next(), next()];
    const name = thread === 0 ? `rank ${rank}` : `rank ${rank}.${thread}`;
    return { name, calls: readSpans(next, 1), waits: readSpans(next, 2) };
  });
  const path = readSpans(next, 1);
  /** @type {number[][]} */
  const stretches = threads.map(() => []);
  path.fields[0].forEach((lane, index) => stretches[lane].push(index));
  const lanes = threads.map((thread, lane) => {
    /** @param {Float64Array} times */
    const own = (times) => Float64Array.from(stretches[lane], (index) => times[index]);
    return { ...thread, critical: new Spans(own(path.starts), own(path.ends)) };
  });
  return { ...names, lanes, path, messages: readMessages(next) };
}
