/** SVG panes that share one zoom: the wheel zooms at the pointer, and dragging pans. */

const MOST_ZOOM = 64;
const CLICK_SLOP = 4;

export class Panes {
  /**
   * @param {SVGSVGElement[]} panes All with the same viewBox.
   * @param {{click: (point: DOMPoint) => void, change: () => void}} listeners
   */
  constructor(panes, listeners) {
    const { width, height } = panes[0].viewBox.baseVal;
    this.panes = panes;
    this.listeners = listeners;
    this.whole = { width, height };
    this.view = { x: 0, y: 0, zoom: 1 };
    for (const pane of panes) {
      pane.addEventListener("wheel", (event) => this.#wheel(pane, event), { passive: false });
      pane.addEventListener("pointerdown", (event) => this.#drag(pane, event));
    }
  }

  /** Screen pixels to one unit of the picture. */
  get scale() {
    return this.panes[0].getScreenCTM()?.a ?? 1;
  }

  /**
   * @param {number} factor
   * @param {{x: number, y: number}} [fixed] The point that stays put; by default the centre.
   */
  zoomBy(factor, fixed) {
    const { x, y, zoom } = this.view;
    fixed ??= { x: x + this.whole.width / zoom / 2, y: y + this.whole.height / zoom / 2 };
    const next = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
    const shrink = zoom / next;
    this.#show(fixed.x + (x - fixed.x) * shrink, fixed.y + (y - fixed.y) * shrink, next);
  }

  fit() {
    this.#show(0, 0, 1);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} zoom
   */
  #show(x, y, zoom) {
    const [width, height] = [this.whole.width / zoom, this.whole.height / zoom];
    x = Math.min(Math.max(x, 0), this.whole.width - width);
    y = Math.min(Math.max(y, 0), this.whole.height - height);
    this.view = { x, y, zoom };
    for (const pane of this.panes) pane.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
    for (const pane of this.panes) pane.classList.toggle("close", this.scale > 3);
    this.listeners.change();
  }

  /**
   * @param {SVGSVGElement} pane
   * @param {WheelEvent} event
   */
  #wheel(pane, event) {
    // With nothing to zoom out of, the wheel scrolls the page as usual.
    if (this.view.zoom === 1 && event.deltaY >= 0) return;
    event.preventDefault();
    this.zoomBy(Math.exp(-event.deltaY / 400), pointIn(pane, event));
  }

  /**
   * @param {SVGSVGElement} pane
   * @param {PointerEvent} down
   */
  #drag(pane, down) {
    if (down.button !== 0) return;
    down.preventDefault();
    const { x, y, zoom } = this.view;
    const ended = new AbortController();
    const until = { signal: ended.signal };
    let moved = false;
    pane.setPointerCapture(down.pointerId);
    /** @param {PointerEvent} event */
    const move = (event) => {
      const [right, below] = [event.clientX - down.clientX, event.clientY - down.clientY];
      moved ||= Math.hypot(right, below) > CLICK_SLOP;
      if (moved) this.#show(x - right / this.scale, y - below / this.scale, zoom);
    };
    const click = () => moved || this.listeners.click(pointIn(pane, down));
    pane.addEventListener("pointermove", move, until);
    pane.addEventListener("pointerup", click, until);
    pane.addEventListener("lostpointercapture", () => ended.abort(), until);
  }
}

/**
 * @param {SVGSVGElement} pane
 * @param {MouseEvent} event
 */
function pointIn(pane, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(pane.getScreenCTM()?.inverse());
}
