/** The review's SVG panes, which zoom as one. The viewport counts in the sample's pixels. */

import { steerInPage } from "../datasets/steering.js";

const CRISP_FROM = 3;

export class Panes {
  #view = "";

  /**
   * @param {SVGSVGElement[]} panes All with the same viewBox.
   * @param {{width: number, height: number}} size The sample's.
   * @param {() => void} onMove
   */
  constructor(panes, size, onMove) {
    this.panes = panes;
    /** How many of the drawing's units a pixel spans. Outlines of large samples are coarser. */
    this.unit = panes[0].viewBox.baseVal.width / size.width;
    this.steering = steerInPage(panes, size, () => {
      this.#place();
      onMove();
    });
    this.viewport = this.steering.viewport;
    // A click on the picture must leave the caret in the comment that is being written.
    for (const pane of panes) pane.addEventListener("mousedown", (event) => event.preventDefault());
  }

  /** @param {string} view The address of its picture. */
  show(view) {
    this.#view = view;
    const address = view + this.viewport.sizeQuery;
    for (const photo of this.panes.map((pane) => pane.querySelector(".photo")))
      if (![view, address].includes(photo?.getAttribute("href") ?? ""))
        photo?.setAttribute("href", address);
  }

  #place() {
    const { scale, x, y, pane } = this.viewport;
    const box = [-x, -y, pane.width, pane.height].map((length) => (length / scale) * this.unit);
    for (const each of this.panes) {
      each.setAttribute("viewBox", box.join(" "));
      each.classList.toggle("close", scale >= CRISP_FROM);
    }
    this.show(this.#view);
  }
}
