/** Connected regions of an image, found from its row spans so that large images stay quick. */

/** @typedef {[y: number, left: number, right: number]} RowSpan */

/** Which things belong together. */
export class Groups {
  /** @param {number} count */
  constructor(count) {
    this.parents = Int32Array.from({ length: count }, (_, index) => index);
  }

  /** @param {number} member */
  of(member) {
    const { parents } = this;
    let at = member;
    while (parents[at] !== at) at = parents[at] = parents[parents[at]];
    return at;
  }

  /** @type {(a: number, b: number) => void} */
  join(a, b) {
    this.parents[this.of(a)] = this.of(b);
  }
}

/**
 * The spans of the pixels whose label passes a test, row by row.
 * @param {import("./runs.js").Runs} runs
 * @param {number} width
 * @param {(label: number) => boolean} test
 */
export function spansWhere(runs, width, test) {
  /** @type {RowSpan[]} */
  const spans = [];
  for (let i = 0, start = 0; i < runs.length; start += runs[i + 1], i += 2) {
    if (!test(runs[i])) continue;
    const end = start + runs[i + 1];
    for (let y = Math.floor(start / width); y * width < end; y++) {
      const [left, right] = [Math.max(start - y * width, 0), Math.min(end - y * width, width)];
      const last = spans.at(-1);
      if (last?.[0] === y && last[2] === left) last[2] = right;
      else spans.push([y, left, right]);
    }
  }
  return spans;
}

/**
 * Sorts spans into the regions that they form.
 * @param {RowSpan[]} spans
 * @param {boolean} diagonal Whether pixels that touch only at a corner are connected.
 */
export function regions(spans, diagonal) {
  const groups = new Groups(spans.length);
  const reach = Number(diagonal);
  let above = 0;
  spans.forEach(([y, left, right], index) => {
    while (spans[above][0] < y - 1 || (spans[above][0] < y && spans[above][2] + reach <= left))
      above++;
    for (let i = above; spans[i][0] < y && spans[i][1] < right + reach; i++) groups.join(index, i);
  });
  return [...Map.groupBy(spans, (_, index) => groups.of(index)).values()];
}
