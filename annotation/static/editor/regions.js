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
 * The spans of the pixels whose value passes a test, row by row.
 * @param {Uint8Array} values
 * @param {number} width
 * @param {(value: number) => boolean} test
 */
export function spansWhere(values, width, test) {
  const passes = Uint8Array.from({ length: 256 }, (_, value) => Number(test(value)));
  /** @type {RowSpan[]} */
  const spans = [];
  for (let y = 0, row = 0; row < values.length; y++, row += width) {
    for (let x = 0; x < width; x++) {
      if (!passes[values[row + x]]) continue;
      const left = x;
      while (x < width && passes[values[row + x]]) x++;
      spans.push([y, left, x]);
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
