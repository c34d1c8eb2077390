/** The brush and the eraser. */

import { snap, stroke } from "../raster.js";
import { circle } from "./shapes.js";

/** @import { Point, Span } from "../raster.js" */

/**
 * @param {import("../editor.js").Editor} editor
 * @param {(modifiers: import("./index.js").Modifiers) => number} ink
 * @returns {import("./index.js").Tool}
 */
export function brush(editor, ink) {
  const { mask, options } = editor;
  /** @type {Span | null} */
  let pen = null;
  /** @type {Point | null} */
  let last = null;

  /** @param {Point} to */
  function drag(to) {
    if (!pen) return;
    const size = options.get("size");
    stroke(snap(last ?? to, size), snap(to, size), size / 2, pen);
    last = to;
  }

  function finish() {
    pen = null;
    mask.commit();
  }

  return {
    press(at, modifiers) {
      pen = mask.pen(ink(modifiers));
      if (!modifiers.shift) last = null;
      drag(at);
    },
    drag,
    release: finish,
    finish,
    guides() {
      const size = options.get("size");
      const kind = ink({ opposite: false, shift: false }) ? "line" : "line dashed";
      return editor.cursor ? [{ d: circle(snap(editor.cursor, size), size / 2), kind }] : [];
    },
  };
}
