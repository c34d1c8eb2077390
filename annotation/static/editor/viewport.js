/** The one zoom and position that all panes share. Screen units are CSS pixels within a pane. */

/** @import { Point } from "./raster.js" */

const MARGIN = 14;
const MOST_ZOOM = 64;
const KEPT_IN_SIGHT = 40;

export class Viewport {
  scale = 1;
  x = 0;
  y = 0;
  pane = { width: 1, height: 1 };
  image = { width: 1, height: 1 };
  #fitted = true;

  /** @param {() => void} onMove */
  constructor(onMove) {
    this.onMove = onMove;
  }

  /** @param {Point} point */
  toImage({ x, y }) {
    return { x: (x - this.x) / this.scale, y: (y - this.y) / this.scale };
  }

  /** @param {Point} point */
  toScreen({ x, y }) {
    return { x: x * this.scale + this.x, y: y * this.scale + this.y };
  }

  fit() {
    this.scale = this.#fitScale();
    this.x = Math.round((this.pane.width - this.image.width * this.scale) / 2);
    this.y = Math.round((this.pane.height - this.image.height * this.scale) / 2);
    this.#fitted = true;
    this.onMove();
  }

  /** @type {(width: number, height: number) => void} */
  resize(width, height) {
    const before = this.pane;
    this.pane = { width, height };
    if (this.#fitted) this.fit();
    else this.pan((width - before.width) / 2, (height - before.height) / 2);
  }

  /** @type {(dx: number, dy: number) => void} */
  pan(dx, dy) {
    /** @type {(offset: number, image: number, pane: number) => number} */
    const inSight = (offset, image, pane) =>
      Math.min(Math.max(offset, KEPT_IN_SIGHT - image * this.scale), pane - KEPT_IN_SIGHT);
    this.x = inSight(this.x + dx, this.image.width, this.pane.width);
    this.y = inSight(this.y + dy, this.image.height, this.pane.height);
    this.#fitted = false;
    this.onMove();
  }

  /**
   * @param {number} factor
   * @param {Point} [about] The screen point that stays put.
   */
  zoom(factor, about = { x: this.pane.width / 2, y: this.pane.height / 2 }) {
    const held = this.toImage(about);
    const least = Math.min(this.#fitScale() / 2, 1);
    this.scale = Math.min(Math.max(this.scale * factor, least), MOST_ZOOM);
    const moved = this.toScreen(held);
    this.pan(about.x - moved.x, about.y - moved.y);
  }

  #fitScale() {
    const { pane, image } = this;
    const room = (/** @type {number} */ side) => Math.max(side - 2 * MARGIN, 1);
    return Math.min(room(pane.width) / image.width, room(pane.height) / image.height, MOST_ZOOM);
  }
}
