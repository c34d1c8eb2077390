/** The one zoom and position that linked panes share. Screen units are CSS pixels in a pane. */

/** @typedef {{x: number, y: number}} Point */

const MARGIN = 14;
const MOST_ZOOM = 64;
const KEPT_IN_SIGHT = 40;
const SCREEN_SIDE = 1280;

export class Viewport {
  scale = 1;
  x = 0;
  y = 0;
  pane = { width: 1, height: 1 };
  image = { width: 1, height: 1 };
  fitted = true;

  /**
   * @param {() => void} onMove
   * @param {{contained?: boolean}} [options] A contained image leaves no more of its pane empty
   *   than it must. Drawing needs room beyond the edges.
   */
  constructor(onMove, { contained = false } = {}) {
    this.onMove = onMove;
    this.contained = contained;
  }

  /** A large picture is slow to make and decode, so it comes at full size only once that shows. */
  get sizeQuery() {
    const side = Math.max(this.image.width, this.image.height);
    const shown = side * this.scale * devicePixelRatio;
    return side > SCREEN_SIDE && shown <= SCREEN_SIDE * 1.25 ? `?side=${SCREEN_SIDE}` : "";
  }

  /** @param {Point} point In the image. */
  covers({ x, y }) {
    return x >= 0 && y >= 0 && x < this.image.width && y < this.image.height;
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
    this.fitted = true;
    this.onMove();
  }

  /** @type {(width: number, height: number) => void} */
  resize(width, height) {
    const before = this.pane;
    this.pane = { width, height };
    if (this.fitted) this.fit();
    else this.pan((width - before.width) / 2, (height - before.height) / 2);
  }

  /** @type {(dx: number, dy: number) => void} */
  pan(dx, dy) {
    if (this.contained && this.scale <= this.#fitScale()) return this.fit();
    this.x = this.#inSight(this.x + dx, this.image.width * this.scale, this.pane.width);
    this.y = this.#inSight(this.y + dy, this.image.height * this.scale, this.pane.height);
    this.fitted = false;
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

  /** @type {(offset: number, image: number, pane: number) => number} */
  #inSight(offset, image, pane) {
    const kept = this.contained ? Math.min(image, pane) : KEPT_IN_SIGHT;
    return Math.min(Math.max(offset, kept - image), pane - kept);
  }

  #fitScale() {
    const { pane, image } = this;
    const margin = this.contained ? 0 : MARGIN;
    const room = (/** @type {number} */ side) => Math.max(side - 2 * margin, 1);
    return Math.min(room(pane.width) / image.width, room(pane.height) / image.height, MOST_ZOOM);
  }
}
