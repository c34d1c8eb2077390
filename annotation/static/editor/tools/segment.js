/** Click or box to segment. Every answer is a step of the mask's history, so undo removes a click. */

import { request } from "../../msod/page.js";
import { byId, say } from "../dom.js";
import { explain } from "../server.js";
import { keep } from "../settings.js";
import { apart, dots, rectangle } from "./shapes.js";
import { Unanswered } from "./unanswered.js";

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
/** @typedef {Omit<Prompt, "under">} Asked One click, or a box. */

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
  /** @type {Unanswered<Asked>} */
  const unanswered = new Unanswered();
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

  /** @param {Asked} asked */
  function ask(asked) {
    unanswered.add(asked);
    inTurn(() => answer(asked).finally(() => unanswered.delete(asked)));
  }

  /** @param {Asked} asked */
  async function answer(asked) {
    if (!unanswered.has(asked)) return;
    const { clicks, box } = asked;
    // A box starts a new object, and a click refines the one that is under way.
    const before = box ? undefined : prompts.get(mask.lastEdit);
    if (!before && !box && !clicks[0].inside) return say("Click the object first.");
    const prompt = before
      ? { ...before, clicks: [...before.clicks, ...clicks] }
      : { ...asked, under: mask.runs };
    const top = mask.lastEdit;
    const send = () =>
      request(`${work.task.url}segment`, { clicks: prompt.clicks, box: prompt.box });
    let { runs } = await send();
    if (!runs) ({ runs } = await prepare().then(send));
    if (!runs || !unanswered.has(asked) || top !== mask.lastEdit) return;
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
      if (apart(editor, from, to) >= BOX_FROM) ask({ clicks: [], box: [from, to].map(clamp), ink });
      else if (editor.pixelAt(from)) ask({ clicks: [{ ...from, inside }], box: null, ink });
    },
    finish,
    unanswered,
    cancel() {
      gesture = null;
      unanswered.clear();
      finish();
    },
    stepBack: () => unanswered.dropLast(),
    guides() {
      const shown = [prompts.get(mask.lastEdit), ...unanswered];
      const clicks = shown.flatMap((prompt) => prompt?.clicks ?? []);
      const box = gesture ? [gesture.from, gesture.to] : shown.findLast((each) => each?.box)?.box;
      return [
        { d: box ? rectangle(box[0], box[1]) : "", kind: "line dashed" },
        { d: dots(clicks.filter((click) => click.inside)), kind: "mark" },
        { d: dots(clicks.filter((click) => !click.inside)), kind: "mark against" },
      ];
    },
    close() {
      open = false;
      unanswered.clear();
      byId("no-weights").hidden = true;
    },
  };
  inTurn(prepare);
  return tool;
}
