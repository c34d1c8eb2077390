/** What goes with the mask: tags, the note, a reviewer's comments and past submissions. */

import { find, request } from "../../msod/page.js";
import { byId, make, say } from "../dom.js";
import { Mask } from "../mask.js";
import { explain } from "../server.js";

/** @import { Editor } from "../editor.js" */
/** @import { Past } from "../server.js" */

/** @param {Past} past */
function when({ at }) {
  return new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** @param {Editor} editor */
function showTags(editor) {
  for (const select of byId("tags").querySelectorAll("select")) {
    const show = () => (select.value = editor.work.task.tags[select.name] ?? "");
    editor.addEventListener("open", show);
    select.addEventListener("change", async () => {
      const { task } = editor.work;
      const change = { [select.name]: select.value };
      try {
        await request(`${task.url}tags`, change);
        Object.assign(task.tags, change);
      } catch (error) {
        say(`The tag was not set. ${explain(error)}`, "bad");
      }
      show();
    });
  }
}

/** @param {Editor} editor */
function showNote(editor) {
  const note = find("#note", HTMLTextAreaElement);
  editor.addEventListener("open", () => (note.value = editor.work.note));
  note.addEventListener("input", () => {
    editor.work.note = note.value;
    editor.work.saver.changed();
  });
}

/** @type {(editor: Editor, past: Past) => Promise<void>} */
async function lookAt(editor, past) {
  const { work } = editor;
  try {
    const content = await request(`${work.task.url}submissions/${past.id}`);
    if (work !== editor.work) return;
    editor.lookAt(new Mask(work.mask.width, work.mask.height, content.runs));
    byId("past-when").textContent = when(past);
    byId("restore").onclick = () => {
      editor.lookAt(null);
      work.adopt(content);
      editor.dispatchEvent(new Event("open"));
    };
  } catch (error) {
    say(explain(error), "bad");
  }
}

/** @type {(id: string, items: (Node | string)[][]) => void} */
function list(id, items) {
  byId(id).hidden = !items.length;
  const rows = items.map((item) => make("li", {}, ...item));
  find("ol", HTMLElement, byId(id)).replaceChildren(...rows);
}

/** @param {Editor} editor */
export function showDetails(editor) {
  showTags(editor);
  showNote(editor);
  editor.addEventListener("update", () => (byId("past").hidden = !editor.past));
  editor.addEventListener("open", () => {
    const { comments, history } = editor.work.task;
    const entry = (/** @type {Past} */ past) => {
      const share = past.coverage ? `${(past.coverage * 100).toFixed(1)}%` : "empty";
      const size = make("span", { className: "push muted" }, share);
      return [make("button", { onclick: () => lookAt(editor, past) }, when(past), size)];
    };
    list("history", history.map(entry));
    list(
      "comments",
      comments.map(({ text }) => [text]),
    );
  });
}
