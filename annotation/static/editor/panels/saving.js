/** Whether the work is saved, and what to do when another tab has changed it. */

import { find } from "../../msod/page.js";
import { ask, byId } from "../dom.js";
import { spansWhere } from "../regions.js";
import { unsaved } from "../saver.js";

/** @import { Editor } from "../editor.js" */
/** @import { Saver } from "../saver.js" */

const THUMBNAIL = 260;

/**
 * @param {Saver} saver
 * @returns {[text: string, tone: string]}
 */
function describe(saver) {
  const { task } = saver;
  const kept = saver.keptLocally ? "kept in this browser" : "not saved: leave this tab open";
  if (saver.state === "saving") return ["Saving…", ""];
  if (saver.state === "offline") return [`No connection · ${kept}`, "warn"];
  if (saver.state === "signed-out") return [`Signed out · ${kept}`, "warn"];
  if (saver.state === "refused") return [`${saver.reason} · ${kept}`, "bad"];
  if (saver.state === "conflict") return ["Changed in another tab", "bad"];
  if (task.status === "skipped") return ["Skipped", "warn"];
  if (task.status !== "submitted") return ["Saved", "good"];
  return saver.submitted ? ["Submitted", "good"] : ["Saved · changes not submitted", "warn"];
}

/** @type {(id: string, runs: import("../runs.js").Runs, editor: Editor) => void} */
function thumbnail(id, runs, { mask, stage }) {
  const scale = THUMBNAIL / Math.max(mask.width, mask.height);
  const canvas = find(`#${id}`, HTMLCanvasElement);
  Object.assign(canvas, { width: mask.width * scale, height: mask.height * scale });
  const context = canvas.getContext("2d");
  if (!context) return;
  context.scale(scale, scale);
  const [picture] = stage.panes[0].layers;
  if (picture) context.drawImage(picture, 0, 0);
  for (const [y, left, right] of spansWhere(runs, mask.width, Boolean))
    context.rect(left, y, right - left, 1);
  context.fillStyle = "#e69f00b0";
  context.fill();
}

/** @param {Editor} editor */
async function settleConflict(editor) {
  const { work } = editor;
  const { theirs } = work.saver;
  if (!theirs || document.querySelector("#conflict-dialog[open]")) return;
  editor.tool.finish?.();
  thumbnail("mine", work.mask.runs, editor);
  thumbnail("theirs", theirs.runs, editor);
  let choice = "";
  while (!choice) choice = await ask("conflict-dialog");
  const mine = { runs: work.mask.runs, note: work.note, aids: [] };
  work.saver.resolve();
  // Either way the other mask is one Undo away, since this question can interrupt a click.
  work.adopt(theirs);
  if (choice === "mine") work.adopt(mine);
  editor.dispatchEvent(new Event("open"));
}

/** @param {Editor} editor */
export function showSaving(editor) {
  function show() {
    // An image that was left may still be unsaved, and "Saved" would hide that.
    const own = editor.work.saver;
    const saver = unsaved.has(own) ? own : ([...unsaved][0] ?? own);
    const { state, task } = saver;
    const [text, tone] = describe(saver);
    const textContent = saver === own || state === "saving" ? text : `${task.name}: ${text}`;
    Object.assign(byId("saved"), { textContent, className: `badge ${tone}` });
    byId("saved").dataset.state = state;
    byId("signed-out").hidden = state !== "signed-out";
    settleConflict(editor);
  }
  editor.addEventListener("open", () => {
    editor.work.saver.addEventListener("state", show);
    show();
  });

  for (const type of ["pointermove", "pointerdown", "keydown", "wheel"])
    document.addEventListener(type, () => editor.work.active(), { passive: true });
  document.addEventListener("visibilitychange", () => {
    editor.work.resume();
    if (document.hidden) for (const saver of unsaved) saver.flush();
  });
  addEventListener("pagehide", () => {
    editor.tool.finish?.();
    for (const saver of unsaved) saver.flush();
  });
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  addEventListener("beforeunload", (event) => {
    if ([...unsaved].some((saver) => !saver.keptLocally)) event.preventDefault();
  });
}
