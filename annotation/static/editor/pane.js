/** One pane: the choice of view, the picture, the mask over it and the tool's guides. */

import { find } from "../msod/page.js";
import { make, path } from "./dom.js";

/** @import { Task } from "./server.js" */
/** @import { Viewport } from "../datasets/viewport.js" */
/** @typedef {{d: string, kind: string, colour?: string}} Guide `d` is a path on the image. */

const CRISP_FROM = 2;

/**
 * The views to start with, best first.
 * @param {Task} task
 */
export function usualViews(task) {
  const named = task.views.map(([key]) => key);
  const bands = task.colourBands.map((band) => `band-${band}`);
  return [...["rgb", "nir", "pca", "samsid"].filter((key) => named.includes(key)), ...bands];
}

/** @type {(task: Task, view: string) => boolean} */
export function hasView(task, view) {
  const [name, ...bands] = view.split("-");
  if (bands.length) return bands.every((band) => Number(band) < task.bands.length);
  return task.views.some(([key]) => key === (name === "blend" ? "nir" : name));
}

/**
 * The pictures that a view is made of.
 * @param {string} view
 */
export function layersOf(view) {
  return view === "blend" ? ["rgb", "nir"] : [view];
}

/** Fires "view" when the person picks another, and "mix" when they change the blend. */
export class Pane extends EventTarget {
  view = "rgb";
  /** What the flip key changes to. */
  other = "nir";
  /** @type {ImageBitmap[]} */
  layers = [];
  /** @type {Task | undefined} */
  #task;

  constructor() {
    super();
    const template = find("#pane", HTMLTemplateElement);
    const root = find(".pane", HTMLElement, document.importNode(template.content, true));
    this.root = root;
    this.surface = find(".surface", HTMLElement, root);
    this.canvas = find(".picture", HTMLCanvasElement, root);
    this.world = find(".world", HTMLElement, root);
    this.overlay = find(".overlay", HTMLCanvasElement, root);
    this.guides = find("g", SVGGElement, root);
    this.pins = find(".pins", HTMLElement, root);
    this.menu = find(".view", HTMLSelectElement, root);
    this.band = find(".band input", HTMLInputElement, root);
    this.mix = find(".blend input", HTMLInputElement, root);
    this.triple = [...find(".bands", HTMLElement, root).querySelectorAll("select")];

    this.menu.addEventListener("change", () => {
      this.other = this.view;
      this.#read();
    });
    for (const control of [this.band, ...this.triple])
      control.addEventListener("input", () => this.#read());
    this.mix.addEventListener("input", () => this.dispatchEvent(new Event("mix")));
  }

  /** The view's name as the person knows it. */
  get title() {
    const band = this.#task?.bands[this.band.valueAsNumber];
    return (this.menu.value === "band" ? band : this.menu.selectedOptions[0]?.text) ?? "";
  }

  /** @param {Task} task */
  offer(task) {
    const before = this.#task;
    this.#task = task;
    if (`${before?.views}${before?.bands}` === `${task.views}${task.bands}`) return;
    const blend = hasView(task, "blend") ? [["blend", "Blend"]] : [];
    const views = [...task.views, ...blend, ["band", "One band"], ["bands", "Three bands"]];
    this.menu.replaceChildren(...views.map(([key, label]) => new Option(label, key)));
    this.band.max = String(task.bands.length - 1);
    this.band.valueAsNumber = task.colourBands[0];
    // Three menus side by side have room only for a label's last part, the wavelength.
    const short = task.bands.map((label) => label.split(", ").at(-1));
    this.triple.forEach((select, channel) => {
      select.replaceChildren(...short.map((label, band) => new Option(label, String(band))));
      select.selectedIndex = task.colourBands[channel];
    });
  }

  /** @param {string} view */
  choose(view) {
    this.view = view;
    const [name, ...bands] = view.split("-");
    this.menu.value = name;
    if (name === "band") this.band.value = bands[0];
    if (name === "bands") for (const [i, select] of this.triple.entries()) select.value = bands[i];
    this.root.dataset.view = name;
    find(".band output", HTMLOutputElement, this.root).value = this.title;
  }

  /** @param {number} step */
  stepBand(step) {
    if (this.menu.value === "band") this.band.valueAsNumber += step;
    else [this.other, this.menu.value] = [this.view, "band"];
    this.#read();
  }

  #read() {
    const name = this.menu.value;
    const controls = { band: [this.band], bands: this.triple }[name] ?? [];
    this.choose([name, ...controls.map((control) => control.value)].join("-"));
    this.dispatchEvent(new Event("view"));
  }

  /** @param {Viewport} viewport */
  draw({ scale, x, y, pane, image }) {
    const ratio = devicePixelRatio;
    const [width, height] = [Math.ceil(pane.width * ratio), Math.ceil(pane.height * ratio)];
    for (const canvas of [this.canvas, this.overlay]) {
      if (canvas.width !== width || canvas.height !== height)
        Object.assign(canvas, { width, height });
      Object.assign(canvas.style, { width: `${width / ratio}px`, height: `${height / ratio}px` });
    }
    this.guides.setAttribute("transform", `matrix(${scale} 0 0 ${scale} ${x} ${y})`);
    Object.assign(this.world.style, {
      width: `${image.width}px`,
      height: `${image.height}px`,
      transform: `matrix(${scale}, 0, 0, ${scale}, ${x}, ${y})`,
    });
    this.world.style.setProperty("--zoom", `${scale}`);
    const context = this.canvas.getContext("2d");
    if (!context) return;
    context.clearRect(0, 0, width, height);
    context.imageSmoothingEnabled = scale < CRISP_FROM;
    context.imageSmoothingQuality = scale * ratio < 0.5 ? "medium" : "low";
    this.layers.forEach((layer, index) => {
      context.globalAlpha = index ? this.mix.valueAsNumber / 100 : 1;
      const size = scale * ratio;
      context.drawImage(layer, x * ratio, y * ratio, image.width * size, image.height * size);
    });
  }

  /** @param {Guide[]} guides */
  guide(guides) {
    // Each line has a dark one under it, so that it shows on any picture.
    const under = guides.map(({ d, kind }) => path(d, `${kind} under`));
    this.guides.replaceChildren(
      ...under,
      ...guides.map(({ d, kind, colour }) => path(d, kind, colour)),
    );
  }

  /**
   * @param {Task["comments"]} comments
   * @param {Viewport} viewport
   */
  pin(comments, viewport) {
    const pins = comments.map(({ x, y, text }, index) => {
      const pin = make("div", { className: "pin" }, make("b", {}, `${index + 1}`));
      pin.append(make("span", {}, text));
      const at = viewport.toScreen({ x, y });
      pin.style.translate = `${at.x}px ${at.y}px`;
      return pin;
    });
    this.pins.replaceChildren(...pins);
  }
}
