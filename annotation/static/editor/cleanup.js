/** Tidying one object. None of these takes a pixel from another object. */

import { regions, spansWhere } from "./regions.js";

/** @import { Mask } from "./mask.js" */
/** @import { RowSpan } from "./regions.js" */
/** @import { Span } from "./raster.js" */

/** @type {(mask: Mask, label: number) => RowSpan[]} */
const inside = (mask, label) => spansWhere(mask.runs, mask.width, (value) => value === label);
/** @type {(mask: Mask, label: number) => RowSpan[]} */
const outside = (mask, label) => spansWhere(mask.runs, mask.width, (value) => value !== label);

/**
 * Fill the background that the object encloses, and return how many pieces there were.
 * @param {Mask} mask
 * @param {number} label
 */
export function fillHoles(mask, label) {
  /** @param {RowSpan} span */
  const onBorder = ([y, left, right]) =>
    y === 0 || y === mask.height - 1 || left === 0 || right === mask.width;
  const holes = regions(outside(mask, label), false).filter((region) => !region.some(onBorder));
  widen(holes.flat(), 0, mask.pen(label, 0));
  return holes.length;
}

/**
 * Remove the object's pieces of at most `largest` pixels, and return how many there were.
 * @param {Mask} mask
 * @param {number} label
 * @param {number} largest
 */
export function removeSpecks(mask, label, largest) {
  const specks = regions(inside(mask, label), true).filter(
    (region) => region.reduce((area, [, left, right]) => area + right - left, 0) <= largest,
  );
  widen(specks.flat(), 0, mask.pen(0));
  return specks.length;
}

/** @type {(mask: Mask, label: number, pixels: number) => void} */
export function grow(mask, label, pixels) {
  widen(inside(mask, label), pixels, mask.pen(label, 0));
}

/**
 * The image's own edge does not count, since the object carries on beyond it.
 * @type {(mask: Mask, label: number, pixels: number) => void}
 */
export function shrink(mask, label, pixels) {
  widen(outside(mask, label), pixels, mask.pen(0, label));
}

/** @type {(mask: Mask, label: number) => void} */
export function remove(mask, label) {
  widen(inside(mask, label), 0, mask.pen(0));
}

/**
 * Draw every pixel within `radius` of the spans.
 * @param {RowSpan[]} spans
 * @param {number} radius
 * @param {Span} pen
 */
function widen(spans, radius, pen) {
  /** @type {Map<number, [number, number][]>} */
  const rows = new Map();
  for (let dy = -radius; dy <= radius; dy++) {
    const dx = Math.floor(Math.sqrt(radius * radius - dy * dy));
    for (const [y, left, right] of spans) {
      if (!rows.has(y + dy)) rows.set(y + dy, []);
      rows.get(y + dy)?.push([left - dx, right + dx]);
    }
  }
  // The widened spans overlap many times over, and each pixel is drawn only once.
  for (const [y, pieces] of rows) {
    let drawn = 0;
    for (const [left, right] of pieces.sort((a, b) => a[0] - b[0])) {
      pen(y, Math.max(left, drawn), right);
      drawn = Math.max(drawn, right);
    }
  }
}
