/**
 * Shapes as spans of whole pixels. Pixel (x, y) covers x to x + 1 and y to y + 1, and belongs to a
 * shape when its centre does. Nothing is smoothed, so what is shown is what is stored.
 */

/** @typedef {import("../datasets/viewport.js").Point} Point */
/** @typedef {(y: number, left: number, right: number) => void} Span `right` is not included. */

/**
 * Where a brush sits, so that it is always exactly `size` pixels across.
 * @param {Point} point
 * @param {number} size
 */
export function snap({ x, y }, size) {
  if (size % 2) return { x: Math.floor(x) + 0.5, y: Math.floor(y) + 0.5 };
  return { x: Math.round(x), y: Math.round(y) };
}

/**
 * Every pixel within `radius` of the line from `a` to `b`.
 * @param {Point} a
 * @param {Point} b
 * @param {number} radius
 * @param {Span} span
 */
export function stroke(a, b, radius, span) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const unit = (/** @type {number} */ t) => Math.min(Math.max(t, 0), 1);
  /** @type {(x: number, y: number) => boolean} */
  const near = (x, y) => {
    const t = unit(((x - a.x) * dx + (y - a.y) * dy) / (dx * dx + dy * dy || 1));
    return (x - a.x - t * dx) ** 2 + (y - a.y - t * dy) ** 2 <= radius * radius + 1e-9;
  };
  for (let y = Math.floor(Math.min(a.y, b.y) - radius); y <= Math.max(a.y, b.y) + radius; y++) {
    const middle = y + 0.5;
    const from = dy ? a.x + unit((middle - radius - a.y) / dy) * dx : a.x;
    const to = dy ? a.x + unit((middle + radius - a.y) / dy) * dx : b.x;
    // The shape is convex, so it is enough to close in from both sides.
    let left = Math.floor(Math.min(from, to) - radius);
    let right = Math.ceil(Math.max(from, to) + radius);
    while (left < right && !near(left + 0.5, middle)) left++;
    while (left < right && !near(right - 0.5, middle)) right--;
    span(y, left, right);
  }
}

/**
 * The inside of a closed outline. Where it overlaps itself is inside too.
 * @param {Point[]} points
 * @param {number} height The image's, since an outline may reach far outside it.
 * @param {Span} span
 */
export function polygon(points, height, span) {
  /** @type {Map<number, [x: number, direction: number][]>} */
  const rows = new Map();
  points.forEach((a, index) => {
    const b = points[(index + 1) % points.length];
    const first = Math.max(Math.ceil(Math.min(a.y, b.y) - 0.5), 0);
    const end = Math.min(Math.ceil(Math.max(a.y, b.y) - 0.5), height);
    for (let y = first; y < end; y++) {
      if (!rows.has(y)) rows.set(y, []);
      rows.get(y)?.push([a.x + ((y + 0.5 - a.y) * (b.x - a.x)) / (b.y - a.y), b.y > a.y ? 1 : -1]);
    }
  });
  for (const [y, crossings] of rows) {
    let winding = 0;
    crossings.sort((a, b) => a[0] - b[0]);
    crossings.forEach(([x, direction], index) => {
      winding += direction;
      if (winding) span(y, Math.ceil(x - 0.5), Math.ceil(crossings[index + 1][0] - 0.5));
    });
  }
}
