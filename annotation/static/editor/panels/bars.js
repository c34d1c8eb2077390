/** The bars around the image: its name, the progress, the tool's options and the zoom. */

import { find } from "../../msod/page.js";
import { byId } from "../dom.js";
import { TOOLS } from "../tools/index.js";

/** @import { Editor } from "../editor.js" */

/** @type {(command: string) => HTMLButtonElement} */
const button = (command) => find(`[data-command="${command}"]`, HTMLButtonElement);

/** @param {Editor} editor */
function showTool({ toolName, tool, subtracting, outlined, stage, mask }) {
  const pressed = {
    ...Object.fromEntries(Object.keys(TOOLS).map((name) => [name, name === toolName])),
    ...Object.fromEntries([1, 2, 4].map((count) => [`panes-${count}`, count === stage.count])),
    add: !subtracting,
    subtract: subtracting,
    outline: outlined,
    contrast: stage.automatic,
  };
  for (const [command, on] of Object.entries(pressed)) button(command).ariaPressed = String(on);
  for (const part of document.querySelectorAll("[data-tools]"))
    part.toggleAttribute("hidden", !part.getAttribute("data-tools")?.split(" ").includes(toolName));
  button("undo").disabled = !mask.lastEdit;
  button("redo").disabled = !mask.canRedo;
  byId("tool-name").textContent = TOOLS[toolName].label;
  byId("tool-status").textContent = tool.status ?? "";
  byId("hint").textContent = TOOLS[toolName].hint;
}

/** @type {(id: string, text: string) => void} */
function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @type {(editor: Editor, queue: import("../queue.js").Queue) => void} */
export function showBars(editor, queue) {
  editor.addEventListener("update", () => showTool(editor));
  editor.stage.addEventListener("view", () => showTool(editor));
  editor.addEventListener("open", () => {
    const { name, width, height, status, proposal } = editor.work.task;
    document.title = `${name} · MSOD`;
    write("name", name);
    write("size", `${width} × ${height}`);
    button("proposal").hidden = !proposal;
    byId("no-proposal").hidden = proposal || !byId("no-proposal").textContent;
    button("skip").disabled = status === "submitted";
  });
  editor.stage.addEventListener("frame", () => {
    const pixel = editor.cursor && editor.pixelAt(editor.cursor);
    write("position", pixel ? `${pixel.x}, ${pixel.y}` : "");
    write("zoom", `${Math.round(editor.stage.viewport.scale * 100)}%`);
  });
  queue.addEventListener("update", () => {
    const { done, left } = queue;
    if (left === null) return;
    write(
      "progress",
      `${done.length.toLocaleString("en")} done · ${left.toLocaleString("en")} left`,
    );
    button("previous").disabled = queue.beside(-1) === undefined;
    button("next").disabled = queue.beside(1) === undefined;
  });
}
