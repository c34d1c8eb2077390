/** Click or box to segment. Every answer is a step of the mask's history, so undo removes a click. */

import { request } from "../../msod/page.js";
import { byId, say } from "../dom.js";
import { explain } from "../server.js";
import { keep } from "../settings.js";
import { apart, dots, rectangle } from "./shapes.js";

/** @import { Point } from "../raster.js" */
/** @import { Runs } from "../runs.js" */
/** @typedef {Point & {inside: boolean}} Click */
/**
 * @typedef {object} Prompt
 * @property {Click[]} clicks
 * @property {Point[] | null} box
 * @property {number} ink
 * @property {Runs} under The mask before the first click.
 */

const BOX_FROM = 8;
const POLL_MS = 700;

/**
 * Have the server embed this assignment's image, and then the next ones in the person's queue.
 * @param {import("../server.js").Task} task
 * @returns {Promise<{state: "ready" | "waiting" | "no-weights", message?: string}>}
 */
export function embed(task) {
  return request(`${task.url}embed`, {});
}

/**
 * @param {import("../editor.js").Editor} editor
 * @returns {import("./index.js").Tool}
 */
export function segment(editor) {
  const { mask, work } = editor;
  /**
   * The prompt that led to each step, so that it follows undo and redo.
   * @type {Map<import("../mask.js").Edit | undefined, Prompt>}
   */
  const prompts = new Map();
  /** @type {{from: Point, to: Point, inside: boolean} | null} */
  let gesture = null;
  /** @type {Set<Click>} */
  const unanswered = new Set();
  let open = true;
  let installed = true;
  let waiting = Promise.resolve();

  /** @param {string} status */
  function report(status) {
    tool.status = status;
    editor.update();
  }

  /** Wait until clicks can be answered, or the tool is put away. */
  async function prepare() {
    while (open) {
      const { state, message } = await embed(work.task);
      if (!open) return;
      installed = state !== "no-weights";
      byId("no-weights").hidden = installed;
      byId("no-weights-reason").textContent = message ?? "";
      keep("segments", installed);
      report(state === "waiting" ? "Getting this image ready. Your clicks are kept." : "");
      if (state === "ready") return;
      await new Promise((resolve) => setTimeout(resolve, installed ? POLL_MS : 5 * POLL_MS));
    }
  }

  /** @param {() => Promise<unknown> | unknown} step */
  function inTurn(step) {
    waiting = waiting.then(step).then(
      () => editor.update(),
      (error) => {
        report("");
        say(explain(error), "bad");
      },
    );
  }

  /** @type {(clicks: Click[], box: Point[] | null, ink: number) => Promise<void>} */
  async function ask(clicks, box, ink) {
    // A box starts a new object, and a click refines the one that is under way.
    const before = box ? undefined : prompts.get(mask.lastEdit);
    if (!before && !box && !clicks[0].inside) return say("Click the object first.");
    const prompt = before
      ? { ...before, clicks: [...before.clicks, ...clicks] }
      : { clicks, box, ink, under: mask.runs };
    const top = mask.lastEdit;
    const send = () =>
      request(`${work.task.url}segment`, { clicks: prompt.clicks, box: prompt.box });
    let { runs } = await send();
    if (!runs) ({ runs } = await prepare().then(send));
    if (!runs || !open || top !== mask.lastEdit) return;
    work.aids.add("sam");
    mask.clear();
    mask.paint(prompt.under);
    mask.paint(runs, prompt.ink);
    mask.commit();
    prompts.set(mask.lastEdit, prompt);
  }

  /** @type {(at: Point) => Point} */
  const clamp = ({ x, y }) => ({
    x: Math.min(Math.max(x, 0), mask.width),
    y: Math.min(Math.max(y, 0), mask.height),
  });
  const finish = () => inTurn(() => prompts.clear());

  /** @type {import("./index.js").Tool} */
  const tool = {
    press(at, { opposite, shift }) {
      if (installed) gesture = { from: at, to: at, inside: !opposite && !shift };
    },
    drag: (at) => gesture && Object.assign(gesture, { to: at }),
    release() {
      if (!gesture) return;
      const { from, to, inside } = gesture;
      const ink = editor.ink({ opposite: false, shift: false });
      gesture = null;
      if (apart(editor, from, to) >= BOX_FROM)
        return inTurn(() => ask([], [from, to].map(clamp), ink));
      if (!editor.pixelAt(from)) return;
      const click = { ...from, inside };
      unanswered.add(click);
      inTurn(() => ask([click], null, ink).finally(() => unanswered.delete(click)));
    },
    finish,
    cancel: finish,
    guides() {
      const prompt = prompts.get(mask.lastEdit);
      const clicks = [...(prompt?.clicks ?? []), ...unanswered];
      const box = gesture ? [gesture.from, gesture.to] : prompt?.box;
      return [
        { d: box ? rectangle(box[0], box[1]) : "", kind: "line dashed" },
        { d: dots(clicks.filter((click) => click.inside)), kind: "mark" },
        { d: dots(clicks.filter((click) => !click.inside)), kind: "mark against" },
      ];
    },
    close() {
      open = false;
      byId("no-weights").hidden = true;
    },
  };
  inTurn(prepare);
  return tool;
}
