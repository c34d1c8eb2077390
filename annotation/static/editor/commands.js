/** Everything that a key or a button can do. The list of keys on the page is made from this. */

import { request } from "../msod/page.js";
import * as cleanup from "./cleanup.js";
import { ask, byId, counted, make, say } from "./dom.js";
import { explain } from "./server.js";
import { TOOLS } from "./tools/index.js";

/** @import { Editor } from "./editor.js" */
/** @import { Flow } from "./flow.js" */
/** @import { ToolName } from "./tools/index.js" */
/**
 * A button names its command by `data-command`. `release` makes a key one that is held.
 * @typedef {[id: string, keys: string, label: string, run: () => unknown, release?: () => unknown]} Command
 */

/** Holding one of these down repeats it. */
const REPEATING = /^(undo|redo|less|more|zoom-|band-)/;

/** @type {(editor: Editor, flow: Flow) => Record<string, Command[]>} */
function commands(editor, flow) {
  const { stage, options } = editor;
  const nudge = (/** @type {1 | -1} */ direction) => {
    const { option } = TOOLS[editor.toolName];
    if (option) options.nudge(option, direction);
  };
  /** @type {(name: string) => [() => unknown, () => unknown]} */
  const held = (name) => [
    () => stage.root.classList.add(name),
    () => stage.root.classList.remove(name),
  ];
  const subtract = (/** @type {boolean} */ subtracting) => {
    editor.subtracting = subtracting;
    editor.update();
  };
  /** @type {(tidy: typeof cleanup.grow, option: string) => () => void} */
  const resize = (tidy, option) => () =>
    editor.apply((mask) => tidy(mask, editor.label, options.get(option)));
  /** @type {(tidy: typeof cleanup.removeSpecks, done: string, thing: string) => () => void} */
  const count = (tidy, done, thing) => () =>
    editor.apply((mask) =>
      say(`${done} ${counted(tidy(mask, editor.label, options.get("speck")), thing)}.`),
    );
  const zoom = (/** @type {number} */ factor) =>
    stage.viewport.zoom(factor, editor.cursor ? stage.viewport.toScreen(editor.cursor) : undefined);
  const tools = /** @type {ToolName[]} */ (Object.keys(TOOLS));

  // biome-ignore format: a table
  return {
    Tools: tools.map((name) => [name, TOOLS[name].key, TOOLS[name].label, () => editor.use(name)]),
    Objects: [
      ["new", "N", "New object", () => newObject(editor)],
      ["numbered", "1–9", "Choose an object", () => {}],
      ["holes", "C", "Fill holes", count(cleanup.fillHoles, "Filled", "hole")],
      ["specks", "K", "Clear specks", count(cleanup.removeSpecks, "Removed", "speck")],
      ["grow", "}", "Grow", resize(cleanup.grow, "margin")],
      ["shrink", "{", "Shrink", resize(cleanup.shrink, "margin")],
      ["delete", "Delete", "Delete the object", () => editor.apply((mask) => cleanup.remove(mask, editor.label))],
      ["proposal", "M", "Take the model's prediction", () => takeProposal(editor)],
    ],
    Drawing: [
      ["less", "[", "Less size or tolerance", () => nudge(-1)],
      ["more", "]", "More size or tolerance", () => nudge(1)],
      ["swap", "X", "Add or subtract", () => subtract(!editor.subtracting)],
      ["add", "", "Add to the object (X)", () => subtract(false)],
      ["subtract", "", "Subtract from the mask (X)", () => subtract(true)],
      ["finish", "Enter", "Finish the shape", () => editor.tool.finish?.()],
      ["cancel", "Escape", "Drop the shape", () => (editor.past ? editor.lookAt(null) : editor.tool.cancel?.())],
      ["corner", "Backspace", "Remove the last corner", () => editor.tool.stepBack?.()],
      ["undo", "Ctrl+Z", "Undo", () => editor.undo()],
      ["redo", "Ctrl+Shift+Z Ctrl+Y", "Redo", () => editor.redo()],
    ],
    Work: [
      ["submit", "Ctrl+Enter", "Submit", () => flow.submit()],
      ["nothing", "", "Submit an empty mask", () => flow.nothingSalient()],
      ["skip", "", "Give this image up, with a reason", () => flow.skip()],
      ["previous", "D", "Previous image", () => flow.step(-1)],
      ["next", "F", "Next image", () => flow.step(1)],
      ["guidelines", "G", "Guidelines", () => ask("guidelines-dialog")],
      ["keys", "?", "Keys", () => ask("keys-dialog")],
    ],
    Seeing: [
      ["pan", "Space", "Hold and drag to pan", ...held("panning")],
      ["zoom-in", "+ =", "Zoom in", () => zoom(2)],
      ["zoom-out", "-", "Zoom out", () => zoom(1 / 2)],
      ["fit", "0", "Fit the image", () => stage.viewport.fit()],
      ["actual", "Z", "Zoom to 100%", () => zoom(1 / stage.viewport.scale)],
      ["flip", "V", "Flip the view", () => stage.flip()],
      ["panes", "Q", "One, two or four panes", () => stage.arrange((stage.count * 2) % 7)],
      ...[1, 2, 4].map((n) => /** @type {Command} */ ([`panes-${n}`, "", `Panes: ${n} (Q)`, () => stage.arrange(n)])),
      ["band-down", ",", "Previous band", () => stage.aimedAt.stepBand(-1)],
      ["band-up", ".", "Next band", () => stage.aimedAt.stepBand(1)],
      ["contrast", "A", "Auto-contrast", () => stage.toggleAutomatic()],
      ["outline", "O", "Fill or outline", () => editor.outline(!editor.outlined)],
      ["hide", "H", "Hold to hide the mask", ...held("bare")],
    ],
  };
}

/** @param {Editor} editor */
function newObject(editor) {
  editor.tool.finish?.();
  const used = editor.mask.areas();
  let label = 1;
  while (used.has(label)) label++;
  if (label > 255) say("A mask can hold 255 objects.", "bad");
  else editor.choose(label);
}

/** @param {Editor} editor */
async function takeProposal(editor) {
  const { work } = editor;
  if (!work.task.proposal) return say("No model's prediction is on offer for this image.");
  try {
    const { runs } = await request(`${work.task.url}proposal`);
    if (work === editor.work)
      editor.apply(() => work.adopt({ runs, note: work.note, aids: ["proposal"] }));
  } catch (error) {
    say(explain(error), "bad");
  }
}

/** @param {KeyboardEvent} event */
function keyOf(event) {
  // On a Cyrillic or Greek layout, a letter goes by its place on the keyboard.
  const foreign = /^(?!\p{Script=Latin})\p{L}$/u.test(event.key) && event.code.startsWith("Key");
  const name = foreign ? event.code.slice(3) : ({ " ": "Space" }[event.key] ?? event.key);
  const key = name.length === 1 ? name.toUpperCase() : name;
  // Many keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
  const control = (event.ctrlKey && !event.altKey) || event.metaKey;
  return control ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${key}` : key;
}

/** @param {Record<string, Command[]>} groups */
function listKeys(groups) {
  const sections = Object.entries(groups).map(([title, group]) => {
    const rows = group
      .filter(([, keys]) => keys)
      .flatMap(([, keys, label]) => [
        make("dt", {}, make("kbd", {}, keys.split(" ")[0])),
        make("dd", {}, label),
      ]);
    return make("section", {}, make("h3", {}, title), make("dl", {}, ...rows));
  });
  byId("keys").prepend(...sections);
}

/** @type {(editor: Editor, flow: Flow) => void} */
export function bindCommands(editor, flow) {
  const groups = commands(editor, flow);
  const all = Object.values(groups).flat();
  const forKey = (/** @type {string} */ key) =>
    all.find(([, keys]) => keys.split(" ").includes(key));
  const editable = () => document.body.dataset.state === "editable";
  listKeys(groups);

  for (const [id, keys, label, run] of all) {
    for (const button of document.querySelectorAll(`[data-command="${id}"]`)) {
      button.setAttribute("title", keys ? `${label} (${keys.split(" ")[0]})` : label);
      if (!button.textContent?.trim()) button.ariaLabel = label;
      button.addEventListener("click", () => editable() && run());
    }
  }

  // A control that was used with the mouse hands the keyboard back to the image.
  const focusImage = () => editor.stage.root.focus();
  document.addEventListener("click", ({ target, detail }) => {
    const control = target instanceof Element && target.closest("button, summary, [type=range]");
    if (detail && control && !document.querySelector("dialog[open]")) focusImage();
  });
  for (const dialog of document.querySelectorAll("dialog"))
    dialog.addEventListener("close", focusImage);
  let picking = false;
  document.addEventListener("pointerdown", ({ target }) => {
    picking = target instanceof HTMLSelectElement;
  });
  document.addEventListener("change", () => picking && focusImage());

  document.addEventListener("keydown", (event) => {
    const key = keyOf(event);
    const target = event.target instanceof Element ? event.target : document.body;
    const dialog = document.querySelector("dialog[open]");
    picking = false;
    if (dialog instanceof HTMLDialogElement) {
      if (dialog.dataset.closes === key && !event.repeat) dialog.close();
      return;
    }
    if (target.matches("textarea, select, [type=number]") && key !== "Ctrl+Enter") {
      if (key === "Escape") focusImage();
      return;
    }
    if (target.matches("button, a, summary") && ["Enter", "Space"].includes(key)) return;
    if (!editable()) return;
    if (/^[1-9]$/.test(key) && !event.altKey) return editor.choose(Number(key));
    const command = event.altKey && /^[A-Z]$/.test(key) ? undefined : forKey(key);
    if (!command) return;
    event.preventDefault();
    if (key === "Ctrl+Enter") focusImage();
    if (!event.repeat || REPEATING.test(command[0])) command[3]();
    editor.stage.refresh();
  });
  document.addEventListener("keyup", (event) => forKey(keyOf(event))?.[4]?.());
  addEventListener("blur", () => {
    for (const [, , , , release] of all) release?.();
  });
}
