/** The editor's state: the work that is open, the tool in hand and the object being drawn. */

import { keep, Options, recall } from "./settings.js";
import { Stage } from "./stage.js";
import { TOOLS } from "./tools/index.js";

/** @import { Mask } from "./mask.js" */
/** @import { Pictures } from "./pictures.js" */
/** @import { Point } from "./raster.js" */
/** @import { Modifiers, Tool, ToolName } from "./tools/index.js" */
/** @import { Work } from "./work.js" */

const CHECKPOINT_MS = 1000;

/** Fires "open" for new work, and "update" when anything that the panels show has changed. */
export class Editor extends EventTarget {
  options = new Options();
  stage = new Stage(() => this.#guides());
  /** @type {ToolName} */
  toolName = recall("tool", "brush");
  /**
   * Made afresh for each choice of tool and each image. Empty while nothing may be drawn.
   * @type {Tool}
   */
  tool = {};
  /** @type {Point | null} */
  cursor = null;
  label = 1;
  subtracting = false;
  outlined = recall("outlined", false);
  /**
   * A past submission that is being looked at, in place of the work.
   * @type {Mask | null}
   */
  past = null;
  #checkpoint = 0;
  #onChange = () => this.update();

  /** @param {Work} work */
  constructor(work) {
    super();
    this.work = work;
    this.options.addEventListener("change", (event) => {
      const name = /** @type {CustomEvent<string>} */ (event).detail;
      if (name === "opacity") this.outline(false);
      this.tool.tune?.(name);
      this.stage.refresh();
    });
    this.outline(this.outlined);
  }

  get mask() {
    return this.work.mask;
  }

  /** @type {(work: Work, pictures: Pictures) => void} */
  open(work, pictures) {
    this.#putDown();
    this.mask.removeEventListener("change", this.#onChange);
    Object.assign(this, { work, past: null, subtracting: false });
    this.label = Math.min(...this.mask.areas().keys(), 256) % 256 || 1;
    this.mask.addEventListener("change", this.#onChange);
    work.resume();
    this.stage.show(pictures, this.mask);
    this.dispatchEvent(new Event("open"));
    this.use(this.toolName);
  }

  /** @param {ToolName} name */
  use(name) {
    this.#putDown();
    this.toolName = name;
    keep("tool", name);
    if (!this.past) this.tool = TOOLS[name].make(this);
    this.update();
  }

  /** @param {Mask | null} mask */
  lookAt(mask) {
    this.past = mask;
    this.stage.display(mask ?? this.mask);
    this.use(this.toolName);
  }

  /** @param {number} label */
  choose(label) {
    this.tool.finish?.();
    this.label = label;
    this.update();
  }

  /** @param {boolean} outlined */
  outline(outlined) {
    this.outlined = outlined;
    keep("outlined", outlined);
    this.stage.overlay.opacity = outlined ? 0 : this.options.get("opacity") / 100;
    this.stage.restyle();
    this.update();
  }

  /**
   * The label that a tool paints with: the object's, or 0 to subtract.
   * @param {Modifiers} modifiers
   */
  ink({ opposite }) {
    return opposite === this.subtracting ? this.label : 0;
  }

  /**
   * Change the mask in one step, from outside any tool.
   * @param {(mask: Mask) => void} change
   */
  apply(change) {
    if (this.past) return;
    this.tool.finish?.();
    change(this.mask);
    this.mask.commit();
  }

  undo() {
    if (!this.past && !this.tool.stepBack?.()) this.mask.undo();
    this.update();
  }

  redo() {
    if (!this.past) this.mask.redo();
  }

  /** @type {(at: Point, modifiers: Modifiers) => void} */
  press(at, modifiers) {
    this.cursor = at;
    this.tool.press?.(at, modifiers);
    // A long stroke is saved as it goes.
    this.#checkpoint = setInterval(
      () => this.mask.busy && this.work.saver.changed(),
      CHECKPOINT_MS,
    );
    this.stage.refresh();
  }

  /** @type {(at: Point | null, pressed: boolean) => void} */
  point(at, pressed) {
    this.cursor = at;
    if (at && pressed) this.tool.drag?.(at);
    else if (at) this.tool.hover?.(at);
    this.stage.refresh();
  }

  release() {
    clearInterval(this.#checkpoint);
    this.tool.release?.();
    this.stage.refresh();
  }

  /** The pixel at a point, or null outside the image. */
  pixelAt(/** @type {Point} */ at) {
    return this.stage.viewport.covers(at) ? { x: Math.floor(at.x), y: Math.floor(at.y) } : null;
  }

  update() {
    this.stage.refresh();
    this.dispatchEvent(new Event("update"));
  }

  #putDown() {
    this.tool.finish?.();
    this.tool.close?.();
    this.tool = {};
  }

  #guides() {
    const guides = this.tool.guides?.() ?? [];
    if (!this.cursor) return guides;
    const { x, y } = this.cursor;
    const [far, near] = [9, 3].map((size) => size / this.stage.viewport.scale);
    const arms = [-1, 1].map(
      (side) =>
        `M${x + side * near} ${y}H${x + side * far}M${x} ${y + side * near}V${y + side * far}`,
    );
    return [...guides, { d: arms.join(""), kind: "cursor" }];
  }
}
