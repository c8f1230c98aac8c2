// Sorted stretches of time, searchable so that drawing costs by the pixel and not by the event.

/**
 * How many of the sorted values are at most `limit`.
 * @param {Float64Array} sorted
 * @param {number} limit
 */
export function countUpTo(sorted, limit) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Spans {
  /**
   * @param {Float64Array} starts
   * @param {Float64Array} ends none is after the next start
   * @param {Uint32Array[]} fields further columns
   */
  constructor(starts, ends, fields = []) {
    this.starts = starts;
    this.ends = ends;
    this.fields = fields;
    /** The summed length of the spans before each index. */
    this.sums = new Float64Array(starts.length + 1);
    for (let index = 0; index < starts.length; index++) {
      this.sums[index + 1] = this.sums[index] + ends[index] - starts[index];
    }
  }

  /**
   * The first index that reaches into this period, and the one after the last.
   * @param {number} from
   * @param {number} to
   */
  within(from, to) {
    return [countUpTo(this.ends, from), countUpTo(this.starts, to)];
  }

  /**
   * How much of the time before this instant is covered.
   * @param {number} time
   */
  coveredBy(time) {
    const begun = countUpTo(this.starts, time);
    return begun === 0 ? 0 : this.sums[begun] - Math.max(0, this.ends[begun - 1] - time);
  }

  /**
   * The span at this instant or else within `slack` of it, if there is one.
   * @param {number} time
   * @param {number} slack
   * @returns {number | undefined}
   */
  at(time, slack) {
    const [first, end] = this.within(time - slack, time + slack);
    return first < end ? Math.max(first, countUpTo(this.starts, time) - 1) : undefined;
  }
}
