/** SVG paths for the tools' guides. */

/** @import { Point } from "../raster.js" */

/** @param {Point[]} points */
export function line(points) {
  return points.map(({ x, y }, index) => `${index ? "L" : "M"}${x} ${y}`).join("");
}

/** @param {Point[]} points */
export function dots(points) {
  return points.map(({ x, y }) => `M${x} ${y}h0`).join("");
}

/** @type {(centre: Point, radius: number) => string} */
export function circle({ x, y }, radius) {
  const half = (/** @type {number} */ side) => `a${radius} ${radius} 0 0 0 ${side * 2 * radius} 0`;
  return `M${x - radius} ${y}${half(1)}${half(-1)}`;
}

/** @type {(a: Point, b: Point) => string} */
export function rectangle(a, b) {
  return `M${a.x} ${a.y}H${b.x}V${b.y}H${a.x}Z`;
}

/**
 * How far apart two image points are on the screen.
 * @type {(editor: import("../editor.js").Editor, a: Point, b: Point) => number}
 */
export function apart(editor, a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y) * editor.stage.viewport.scale;
}
