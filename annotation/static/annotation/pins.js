/** Writing comments that are pinned to places in the picture. */

import { find } from "../msod/page.js";

const SVG = "http://www.w3.org/2000/svg";

export class Pins {
  /**
   * @param {HTMLFormElement} form
   * @param {import("./panes.js").Panes} panes
   */
  constructor(form, panes) {
    this.form = form;
    this.panes = panes;
    this.box = find("#comments", HTMLFieldSetElement, form);
    this.list = find("ol", HTMLOListElement, this.box);
    panes.steering.onClick = ({ x, y }) => this.isOpen && this.#place(x, y);
  }

  get isOpen() {
    return !this.box.hidden;
  }

  /** @param {HTMLInputElement} rater The first pin goes where they differ most from the rest. */
  open(rater) {
    this.#setOpen(true);
    find("#recipient", HTMLElement).textContent = rater.dataset.name ?? "";
    const [x, y] = (rater.dataset.spot ?? "").split(" ").map(Number);
    const { viewport } = this.panes;
    const at = viewport.toScreen({ x, y });
    if (Math.min(at.x, at.y, viewport.pane.width - at.x, viewport.pane.height - at.y) < 0)
      viewport.fit();
    this.#place(x, y);
  }

  close() {
    this.#setOpen(false);
  }

  /** Markers keep their size on the screen, so this runs after every zoom. */
  draw() {
    const { unit, viewport } = this.panes;
    for (const layer of this.form.querySelectorAll(".pins")) {
      const markers = [...this.list.children].map((row, index) => {
        const [x, y] = ["x", "y"].map((name) => Number(field(row, name).value) * unit);
        return marker(index + 1, `translate(${x} ${y}) scale(${unit / viewport.scale})`);
      });
      layer.replaceChildren(...markers);
    }
  }

  /** @param {boolean} open */
  #setOpen(open) {
    this.box.hidden = this.box.disabled = !open;
    find("#actions", HTMLElement).hidden = open;
    find(".choices", HTMLElement).inert = open;
    this.form.classList.toggle("pinning", open);
    this.list.replaceChildren();
    this.draw();
  }

  /**
   * Moves the last pin while it has no comment, and otherwise adds one.
   * @param {number} x In the sample's pixels.
   * @param {number} y
   */
  #place(x, y) {
    const last = this.list.lastElementChild;
    if (!last || field(last, "text").value.trim()) {
      this.list.append(find("template", HTMLTemplateElement, this.box).content.cloneNode(true));
    }
    const row = find("li:last-child", HTMLLIElement, this.list);
    field(row, "x").value = x.toFixed(1);
    field(row, "y").value = y.toFixed(1);
    field(row, "text").required = this.list.children.length === 1;
    field(row, "text").focus();
    this.draw();
  }
}

/**
 * @param {Element} row
 * @param {string} name
 */
function field(row, name) {
  return find(`[name=${name}]`, HTMLInputElement, row);
}

/**
 * @param {number} number
 * @param {string} transform
 */
function marker(number, transform) {
  const [group, circle, text] = ["g", "circle", "text"].map((name) =>
    document.createElementNS(SVG, name),
  );
  group.setAttribute("transform", transform);
  circle.setAttribute("r", "10");
  text.textContent = String(number);
  group.append(circle, text);
  return group;
}
