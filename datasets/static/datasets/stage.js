/** A picture that zooms and pans. Its `.world` is laid out in image pixels. */

import { find } from "../msod/page.js";

/** @typedef {[number, number]} Point Whole numbers are pixel centres. */

const MOST_ZOOM = 64;

export class Stage {
  scale = 1;
  x = 0;
  y = 0;
  /** Stages that follow this one. @type {Stage[]} */
  linked = [];
  /** @type {(point: Point) => void} */
  onPick = () => {};
  /** @type {(point: Point) => void} */
  onHover = () => {};
  onMove = () => {};

  /**
   * @param {HTMLElement} element
   * @param {number[]} size Width and height.
   */
  constructor(element, size) {
    this.element = element;
    this.size = size;
    this.world = find(".world", HTMLElement, element);
    this.world.style.width = `${size[0]}px`;
    this.world.style.height = `${size[1]}px`;
    new ResizeObserver(() => this.fit()).observe(element);
    element.addEventListener("dblclick", () => this.fit());
    element.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
    this.#listenToPointer();
  }

  get #fitting() {
    const { clientWidth, clientHeight } = this.element;
    return Math.min(clientWidth / this.size[0], clientHeight / this.size[1]);
  }

  fit() {
    const scale = this.#fitting;
    const x = (this.element.clientWidth - scale * this.size[0]) / 2;
    this.#move(scale, x, (this.element.clientHeight - scale * this.size[1]) / 2);
  }

  /**
   * @param {number} scale
   * @param {number} x
   * @param {number} y
   */
  #move(scale, x, y) {
    for (const stage of new Set([this, ...this.linked])) {
      Object.assign(stage, { scale, x, y });
      stage.world.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
      stage.world.style.setProperty("--zoom", `${scale}`);
      stage.world.classList.toggle("crisp", scale >= 3);
      stage.onMove();
    }
  }

  /** @param {WheelEvent} event */
  #zoom(event) {
    event.preventDefault();
    const wanted = this.scale * Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002));
    const scale = Math.max(Math.min(wanted, MOST_ZOOM), this.#fitting);
    if (scale === this.#fitting) return this.fit();
    const [x, y] = this.#pointAt(event).map((value) => (value + 0.5) * (this.scale - scale));
    this.#move(scale, this.x + x, this.y + y);
  }

  /**
   * @param {MouseEvent} event
   * @returns {Point}
   */
  #pointAt({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [
      (clientX - left - this.x) / this.scale - 0.5,
      (clientY - top - this.y) / this.scale - 0.5,
    ];
  }

  #listenToPointer() {
    /** @type {{x: number, y: number, dragged: boolean} | undefined} */
    let grip;
    /**
     * @param {PointerEvent} event
     * @param {(point: Point) => void} listener
     */
    const tell = (event, listener) => {
      const point = this.#pointAt(event);
      if (point.every((at, axis) => at > -0.5 && at < this.size[axis] - 0.5)) listener(point);
    };
    this.element.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      this.element.setPointerCapture(event.pointerId);
      grip = { x: event.clientX - this.x, y: event.clientY - this.y, dragged: false };
    });
    this.element.addEventListener("pointermove", (event) => {
      if (!grip) return tell(event, this.onHover);
      const [x, y] = [event.clientX - grip.x, event.clientY - grip.y];
      grip.dragged ||= Math.hypot(x - this.x, y - this.y) > 4;
      if (grip.dragged) this.#move(this.scale, x, y);
    });
    this.element.addEventListener("pointerup", (event) => {
      if (grip && !grip.dragged) tell(event, this.onPick);
      grip = undefined;
    });
    this.element.addEventListener("pointercancel", () => {
      grip = undefined;
    });
  }

  /**
   * Show numbered markers, in place of those before.
   * @param {Point[]} points
   */
  mark(points) {
    for (const old of this.world.querySelectorAll(".marker")) old.remove();
    points.forEach(([x, y], index) => {
      const marker = Object.assign(document.createElement("span"), { className: "marker" });
      marker.dataset.number = `${index + 1}`;
      marker.style.left = `${x + 0.5}px`;
      marker.style.top = `${y + 0.5}px`;
      this.world.append(marker);
    });
  }
}
