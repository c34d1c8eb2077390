/** Moving a picture by dragging, pinching, the wheel or a trackpad. */

import { Viewport } from "./viewport.js";

/** @import { Point } from "./viewport.js" */
/** @typedef {Element & GlobalEventHandlers} Surface */

const GESTURE_GAP_MS = 250;
const CLICK_SLOP = 4;

/** @type {(surface: Element, event: MouseEvent) => Point} */
export function within(surface, event) {
  const { left, top } = surface.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** @type {(a: Point, b: Point) => number} */
const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export class Steering {
  /**
   * The pointers that are moving the picture. Two of them pinch.
   * @type {Map<number, Point>}
   */
  grips = new Map();
  /** A press and release on the spot, in the image. @type {(point: Point) => void} */
  onClick = () => {};
  /** @type {Point | null} */
  #pressedAt = null;
  #scroll = { at: -Infinity, fromWheel: true };

  /**
   * @param {Viewport} viewport
   * @param {Surface[]} surfaces All of one size.
   * @param {(event: PointerEvent) => boolean} grabs Whether a press takes hold of the picture.
   */
  constructor(viewport, surfaces, grabs) {
    this.viewport = viewport;
    for (const surface of surfaces) {
      /** @type {GlobalEventHandlers} */
      const target = surface;
      target.addEventListener("pointerdown", (event) => grabs(event) && this.#down(surface, event));
      target.addEventListener("pointermove", (event) => this.#move(surface, event));
      target.addEventListener("pointerup", (event) => this.#up(event));
      target.addEventListener("pointercancel", (event) => this.grips.delete(event.pointerId));
      target.addEventListener("wheel", (event) => this.#wheel(surface, event), { passive: false });
    }
  }

  /** @type {(surface: Element, event: PointerEvent) => void} */
  #down(surface, event) {
    surface.setPointerCapture(event.pointerId);
    const at = within(surface, event);
    this.grips.set(event.pointerId, at);
    this.#pressedAt = this.grips.size === 1 ? at : null;
  }

  /** @type {(surface: Element, event: PointerEvent) => void} */
  #move(surface, event) {
    const { grips, viewport } = this;
    const from = grips.get(event.pointerId);
    if (!from) return;
    const to = within(surface, event);
    if (this.#pressedAt && apart(this.#pressedAt, to) <= CLICK_SLOP) return;
    this.#pressedAt = null;
    const other = [...grips].find(([id]) => id !== event.pointerId)?.[1];
    grips.set(event.pointerId, to);
    if (!other) return viewport.pan(to.x - from.x, to.y - from.y);
    viewport.pan((to.x - from.x) / 2, (to.y - from.y) / 2);
    const middle = { x: (to.x + other.x) / 2, y: (to.y + other.y) / 2 };
    viewport.zoom((apart(to, other) || 1) / (apart(from, other) || 1), middle);
  }

  /** @param {PointerEvent} event */
  #up({ pointerId }) {
    if (!this.grips.delete(pointerId) || !this.#pressedAt) return;
    const point = this.viewport.toImage(this.#pressedAt);
    if (this.viewport.covers(point)) this.onClick(point);
  }

  /** @type {(surface: Element, event: WheelEvent & {wheelDeltaY?: number}) => void} */
  #wheel(surface, event) {
    const { deltaMode, deltaX, deltaY, wheelDeltaY, timeStamp, ctrlKey } = event;
    const [scroll, viewport] = [this.#scroll, this.viewport];
    // A wheel starts with a whole notch, and two fingers start gently. Later they look alike.
    if (timeStamp - scroll.at > GESTURE_GAP_MS) {
      const notch = Math.abs(deltaY) >= 50 || (wheelDeltaY || 1) % 120 === 0;
      scroll.fromWheel = deltaMode !== WheelEvent.DOM_DELTA_PIXEL || (notch && !deltaX);
    }
    scroll.at = timeStamp;
    // With nowhere for the picture to go, the page scrolls as usual.
    const zoomsIn = scroll.fromWheel && deltaY < 0;
    if (viewport.contained && viewport.fitted && !zoomsIn && !ctrlKey) return;
    event.preventDefault();
    const at = within(surface, event);
    if (scroll.fromWheel) viewport.zoom(1.25 ** -Math.sign(deltaY), at);
    else if (ctrlKey)
      viewport.zoom(Math.exp(-deltaY / 100), at); // how a pinch arrives
    else viewport.pan(-deltaX, -deltaY);
  }
}

/**
 * Steering for a picture on an ordinary page, where the main button drags it.
 * @param {Surface[]} surfaces All of one size.
 * @param {{width: number, height: number}} image
 * @param {() => void} onMove First called once the page is laid out.
 */
export function steerInPage(surfaces, image, onMove) {
  const viewport = new Viewport(() => {}, { contained: true });
  const measure = () => {
    const { width, height } = surfaces[0].getBoundingClientRect();
    if (width && height) viewport.resize(width, height);
  };
  viewport.image = image;
  measure();
  viewport.onMove = onMove;
  const observer = new ResizeObserver(measure);
  // The parent too, since some browsers report an SVG's drawing and not its box.
  for (const box of [surfaces[0], surfaces[0].parentElement]) if (box) observer.observe(box);
  return new Steering(viewport, surfaces, (event) => event.button === 0);
}
