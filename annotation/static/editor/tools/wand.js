/** The magic wand. The server compares spectra once a click; the tolerance is applied here, live. */

import { say } from "../dom.js";
import { regions, spansWhere } from "../regions.js";
import { encode } from "../runs.js";
import { download, explain } from "../server.js";
import { dots } from "./shapes.js";
import { Unanswered } from "./unanswered.js";

/** @import { Point } from "../raster.js" */
/**
 * @typedef {object} Pick
 * @property {Point} seed
 * @property {number} ink
 * @property {boolean} everywhere Whether areas that don't touch the seed's count too.
 * @property {Uint8Array} distances Each pixel's from the seed's spectrum, in tolerance steps.
 * @property {import("../mask.js").Edit} [top] The mask's last step when this was last applied.
 * @property {boolean} [changed] Whether that step is this pick's own.
 */

const SCREEN_PIXELS_A_STEP = 5;

/**
 * @param {import("../editor.js").Editor} editor
 * @returns {import("./index.js").Tool}
 */
export function wand(editor) {
  const { mask, work, options } = editor;
  /** @type {Pick | null} */
  let pick = null;
  /** @type {{x: number, tolerance: number} | null} */
  let grip = null;
  /** @type {Unanswered<Omit<Pick, "distances">>} */
  const unanswered = new Unanswered();
  let waiting = Promise.resolve();
  const live = () => (pick && pick.top === mask.lastEdit && !mask.canRedo ? pick : null);

  /** @param {Pick} chosen */
  function apply(chosen) {
    const { seed, distances } = chosen;
    const tolerance = options.get("tolerance");
    const alike = new Uint8Array(distances.length);
    for (let i = 0; i < alike.length; i++) alike[i] = distances[i] <= tolerance ? 1 : 0;
    const spans = spansWhere(encode(alike), mask.width, Boolean);
    const taken = chosen.everywhere
      ? spans
      : regions(spans, false).find((region) =>
          region.some(([y, left, right]) => y === seed.y && left <= seed.x && seed.x < right),
        );
    if (chosen.changed) mask.retract();
    const pen = mask.pen(chosen.ink);
    for (const span of taken ?? []) pen(...span);
    work.aids.add("wand");
    pick = { ...chosen, changed: mask.commit() !== undefined, top: mask.lastEdit };
  }

  /** @param {Omit<Pick, "distances">} click */
  async function fetchAndApply(click) {
    tool.status = "Comparing spectra…";
    editor.update();
    try {
      const response = await download(`${work.task.url}wand?x=${click.seed.x}&y=${click.seed.y}`);
      const distances = new Uint8Array(await response.arrayBuffer());
      if (unanswered.has(click)) apply({ ...click, distances });
    } catch (error) {
      say(explain(error), "bad");
    }
    unanswered.delete(click);
    tool.status = "";
    editor.update();
  }

  /** @type {import("./index.js").Tool} */
  const tool = {
    press(at, modifiers) {
      const seed = editor.pixelAt(at);
      if (!seed) return;
      pick = null;
      grip = { x: at.x, tolerance: options.get("tolerance") };
      const click = { seed, ink: editor.ink(modifiers), everywhere: modifiers.shift };
      unanswered.add(click);
      waiting = waiting.then(() => fetchAndApply(click));
    },
    drag(at) {
      if (!grip) return;
      const moved = (at.x - grip.x) * editor.stage.viewport.scale;
      options.set("tolerance", grip.tolerance + Math.trunc(moved / SCREEN_PIXELS_A_STEP));
    },
    release: () => (grip = null),
    finish: () => (pick = null),
    unanswered,
    cancel: () => unanswered.clear(),
    stepBack: () => unanswered.dropLast(),
    tune(option) {
      const chosen = live();
      if (option === "tolerance" && chosen) apply(chosen);
    },
    guides() {
      const seed = live()?.seed;
      return seed ? [{ d: dots([{ x: seed.x + 0.5, y: seed.y + 0.5 }]), kind: "corner" }] : [];
    },
    close: () => unanswered.clear(),
  };
  return tool;
}
