/** Pictures that zoom and pan as one. Each element's `.world` is laid out in image pixels. */

import { find } from "../msod/page.js";
import { steerInPage, within } from "./steering.js";

/** @typedef {[number, number]} Point Whole numbers are pixel centres. */

const CRISP_FROM = 3;

export class Stage {
  /** @type {(point: Point) => void} */
  onPick = () => {};
  /** @type {(point: Point) => void} */
  onHover = () => {};
  onMove = () => {};

  /**
   * @param {HTMLElement[]} elements
   * @param {number[]} size Width and height.
   */
  constructor(elements, [width, height]) {
    this.worlds = elements.map((element) => find(".world", HTMLElement, element));
    for (const { style } of this.worlds)
      Object.assign(style, { width: `${width}px`, height: `${height}px` });
    const steering = steerInPage(elements, { width, height }, () => this.#place());
    const { viewport } = steering;
    this.viewport = viewport;
    steering.onClick = ({ x, y }) => this.onPick([x - 0.5, y - 0.5]);
    for (const element of elements) {
      element.addEventListener("dblclick", () => viewport.fit());
      element.addEventListener("pointermove", (event) => {
        const at = viewport.toImage(within(element, event));
        if (!steering.grips.size && viewport.covers(at)) this.onHover([at.x - 0.5, at.y - 0.5]);
      });
    }
  }

  #place() {
    const { scale, x, y } = this.viewport;
    for (const world of this.worlds) {
      world.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
      world.style.setProperty("--zoom", `${scale}`);
      world.classList.toggle("crisp", scale >= CRISP_FROM);
    }
    this.onMove();
  }

  /**
   * Show numbered markers on the first picture, in place of those before.
   * @param {Point[]} points
   */
  mark(points) {
    const [world] = this.worlds;
    for (const old of world.querySelectorAll(".marker")) old.remove();
    points.forEach(([x, y], index) => {
      const marker = Object.assign(document.createElement("span"), { className: "marker" });
      marker.dataset.number = `${index + 1}`;
      marker.style.left = `${x + 0.5}px`;
      marker.style.top = `${y + 0.5}px`;
      world.append(marker);
    });
  }
}
