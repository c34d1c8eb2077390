/** The linked panes. Everything is drawn here, once a frame, and only where it changed. */

import { Viewport } from "../datasets/viewport.js";
import { byId, say } from "./dom.js";
import { Overlay } from "./overlay.js";
import { hasView, layersOf, Pane, usualViews } from "./pane.js";
import { explain } from "./server.js";
import { keep, recall } from "./settings.js";

/** @import { Box, Mask } from "./mask.js" */
/** @import { Guide } from "./pane.js" */
/** @import { Pictures } from "./pictures.js" */
/** @import { Task } from "./server.js" */

const RETRY_MS = 4000;

/**
 * How this kind of sample was last laid out, as far as this sample allows.
 * @param {Task} task
 */
function layoutFor(task) {
  const usual = usualViews(task);
  const kept = recall(`layout-${task.kind}`, { count: task.kind === "rgb" ? 1 : 2, views: usual });
  const views = usual.map((view, i) => (hasView(task, kept.views[i] ?? "") ? kept.views[i] : view));
  return { count: kept.count, views };
}

/** Fires "view" when the active pane or its view changes, and "frame" after drawing. */
export class Stage extends EventTarget {
  root = byId("stage");
  panes = Array.from({ length: 4 }, () => new Pane());
  active = this.panes[0];
  count = 1;
  automatic = recall("automatic", false);
  overlay = new Overlay();
  viewport = new Viewport(() => this.redraw());
  /** @type {Pictures | undefined} */ pictures;
  /** @type {Mask | undefined} */ #mask;
  /** @type {Set<Pane>} */ #loading = new Set();
  #wanted = { frame: false, pictures: false, overlay: false };

  /** @param {() => Guide[]} guides */
  constructor(guides) {
    super();
    this.guides = guides;
    for (const pane of this.panes) {
      this.root.append(pane.root);
      pane.root.addEventListener("pointerdown", () => this.activate(pane));
      pane.addEventListener("view", () => this.#rearranged());
      pane.addEventListener("mix", () => this.redraw());
    }
    new ResizeObserver(() => this.#measure()).observe(this.panes[0].surface);
    addEventListener("resize", () => this.redraw()); // such as to a screen with finer pixels
  }

  get shown() {
    return this.panes.slice(0, this.count);
  }

  /**
   * Fetch what a sample will show first.
   * @param {Pictures} pictures
   */
  async prepare(pictures) {
    const { count, views } = layoutFor(pictures.task);
    await Promise.all(views.slice(0, count).map((view) => this.#layers(pictures, view)));
  }

  /**
   * Call `prepare` first, so that the picture and its mask appear in the same frame.
   * @param {Pictures} pictures
   * @param {Mask} mask
   */
  show(pictures, mask) {
    const { task } = pictures;
    const { count, views } = layoutFor(task);
    const [first, second] = usualViews(task);
    [this.pictures, this.#mask] = [pictures, mask];
    this.panes.forEach((pane, index) => {
      pane.layers = [];
      pane.offer(task);
      pane.choose(views[index]);
      if (pane.other === pane.view || !hasView(task, pane.other))
        pane.other = pane.view === first ? second : first;
    });
    this.viewport.image = task;
    this.arrange(count);
    this.viewport.fit();
  }

  /**
   * Show another mask on the same sample.
   * @param {Mask} mask
   */
  display(mask) {
    this.#mask = mask;
    this.restyle();
  }

  /** @param {number} count */
  arrange(count) {
    this.count = count;
    this.root.dataset.panes = String(count);
    for (const [index, pane] of this.panes.entries()) pane.root.hidden = index >= count;
    this.activate(this.shown.includes(this.active) ? this.active : this.panes[0]);
    this.#measure();
    this.#rearranged();
  }

  /** @param {Pane} active */
  activate(active) {
    if (active.root.classList.contains("active")) return;
    this.active = active;
    for (const pane of this.panes) pane.root.classList.toggle("active", pane === active);
    this.dispatchEvent(new Event("view"));
  }

  /** The pane that a key is meant for: the one under the pointer, or else the active one. */
  get aimedAt() {
    return this.shown.find((pane) => pane.root.matches(":hover")) ?? this.active;
  }

  flip() {
    const pane = this.aimedAt;
    const { view, other } = pane;
    pane.other = view;
    pane.choose(other);
    this.#rearranged();
  }

  toggleAutomatic() {
    this.automatic = !this.automatic;
    keep("automatic", this.automatic);
    this.pictures?.chosen.clear();
    this.#rearranged();
  }

  /** Get each pane the pictures that its view and levels now call for. */
  reload() {
    for (const pane of this.shown) if (!this.#loading.has(pane)) this.#load(pane);
  }

  redraw() {
    this.#wanted.pictures = true;
    this.restyle();
  }

  restyle() {
    this.#wanted.overlay = true;
    this.refresh();
  }

  /** Draw the guides, and whatever changed in the mask. */
  refresh() {
    if (!this.#wanted.frame) requestAnimationFrame(() => this.#frame());
    this.#wanted.frame = true;
  }

  #rearranged() {
    if (!this.pictures) return;
    const layout = { count: this.count, views: this.panes.map((pane) => pane.view) };
    keep(`layout-${this.pictures.task.kind}`, layout);
    this.reload();
    this.dispatchEvent(new Event("view"));
  }

  #measure() {
    const { image } = this.viewport;
    const { clientWidth: across, clientHeight: down } = this.root;
    /** @type {(columns: number, rows: number) => number} */
    const zoom = (columns, rows) =>
      Math.min(across / columns / image.width, down / rows / image.height);
    // Two panes go one above the other when that shows a wide image clearly larger.
    this.root.classList.toggle("stacked", this.count === 2 && zoom(1, 2) > 1.2 * zoom(2, 1));
    const { width, height } = this.panes[0].surface.getBoundingClientRect();
    if (width && height) this.viewport.resize(width, height);
  }

  /** @type {(pictures: Pictures, view: string) => Promise<ImageBitmap[]>} */
  #layers(pictures, view) {
    return Promise.all(layersOf(view).map((layer) => pictures.picture(layer, this.automatic)));
  }

  /**
   * One request at a time, so that dragging a slider skips what it has already passed.
   * @param {Pane} pane
   */
  async #load(pane) {
    const wish = () => JSON.stringify([pane.view, this.automatic, ...(pictures?.chosen ?? [])]);
    const { pictures } = this;
    if (!pictures) return;
    const wished = wish();
    this.#loading.add(pane);
    pane.root.ariaBusy = "true";
    const layers = await this.#layers(pictures, pane.view).catch((error) => {
      say(`That view can't be shown. ${explain(error)}`, "bad");
      setTimeout(
        () => pictures === this.pictures && !pane.layers.length && this.reload(),
        RETRY_MS,
      );
      return [];
    });
    this.#loading.delete(pane);
    pane.root.ariaBusy = "false";
    if (pictures === this.pictures) pane.layers = layers;
    this.redraw();
    if (pictures !== this.pictures || wished !== wish()) this.#load(pane);
  }

  #frame() {
    const wanted = this.#wanted;
    this.#wanted = { frame: false, pictures: false, overlay: false };
    if (!this.#mask || !this.pictures) return;
    const { canvas } = this.panes[0];
    if (wanted.pictures) {
      for (const pane of this.shown) {
        pane.draw(this.viewport);
        pane.pin(this.pictures.task.comments, this.viewport);
      }
      this.overlay.aim(this.viewport, canvas);
    }
    const changed = this.#mask.takeUnshown();
    const whole = { left: 0, top: 0, right: canvas.width, bottom: canvas.height };
    const box = wanted.overlay ? whole : changed && this.#onCanvas(changed, whole);
    if (box) this.#paintOverlay(this.#mask, box);
    const guides = this.guides();
    for (const pane of this.shown) pane.guide(guides);
    this.dispatchEvent(new Event("frame"));
  }

  /** @type {(mask: Mask, box: Box) => void} */
  #paintOverlay(mask, box) {
    const [width, height] = [box.right - box.left, box.bottom - box.top];
    if (width <= 0 || height <= 0) return;
    this.overlay.paint(mask, box);
    for (const { overlay } of this.shown) {
      const context = overlay.getContext("2d");
      context?.putImageData(this.overlay.image, 0, 0, box.left, box.top, width, height);
    }
  }

  /**
   * The device pixels that a change in the mask can affect, its outline included.
   * @type {(box: Box, whole: Box) => Box}
   */
  #onCanvas({ left, top, right, bottom }, whole) {
    const from = this.viewport.toScreen({ x: left, y: top });
    const to = this.viewport.toScreen({ x: right, y: bottom });
    /** @type {(at: number, limit: number) => number} */
    const device = (at, limit) => Math.min(Math.max(Math.round(at * devicePixelRatio), 0), limit);
    return {
      left: device(from.x - 4, whole.right),
      top: device(from.y - 4, whole.bottom),
      right: device(to.x + 4, whole.right),
      bottom: device(to.y + 4, whole.bottom),
    };
  }
}
