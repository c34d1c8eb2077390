/** The list of numbered objects. */

import { byId, make } from "../dom.js";
import { colourOf } from "../overlay.js";

/** @param {import("../editor.js").Editor} editor */
export function showObjects(editor) {
  let shown = "";
  editor.addEventListener("update", () => {
    const areas = (editor.past ?? editor.mask).areas();
    const state = JSON.stringify([editor.label, ...areas]);
    if (state === shown) return;
    shown = state;
    const labels = [...new Set([editor.label, ...areas.keys()])].sort((a, b) => a - b);
    const rows = labels.map((label) => {
      const area = areas.get(label);
      const swatch = make("i", { className: "swatch" });
      swatch.style.background = colourOf(label);
      const size = area ? `${area.toLocaleString("en")} px` : "empty";
      return make(
        "button",
        { ariaPressed: String(label === editor.label), onclick: () => editor.choose(label) },
        swatch,
        `Object ${label}`,
        make("span", { className: "push muted" }, size),
      );
    });
    byId("objects").replaceChildren(...rows);
  });
}
