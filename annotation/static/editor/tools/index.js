/** The tools. To add one, write a function that makes it, list it here, and give it a button. */

import { brush } from "./brush.js";
import { lasso, polygon } from "./outline.js";
import { probe } from "./probe.js";
import { segment } from "./segment.js";
import { superpixels } from "./superpixels.js";
import { wand } from "./wand.js";

/** @import { Editor } from "../editor.js" */
/** @import { Point } from "../raster.js" */
/**
 * `opposite` is the right button, Alt or a pen's eraser.
 * @typedef {{opposite: boolean, shift: boolean}} Modifiers
 */

/**
 * Points are in image coordinates.
 * @typedef {object} Tool
 * @property {(at: Point, modifiers: Modifiers) => void} [press]
 * @property {(at: Point) => void} [drag]
 * @property {() => void} [release]
 * @property {(at: Point) => void} [hover]
 * @property {() => void} [finish] Put whatever is under way into the mask.
 * @property {() => void} [cancel] Drop whatever is not in the mask yet.
 * @property {() => boolean} [stepBack] Undo within the tool. False leaves it to the mask.
 * @property {(option: string) => void} [tune] An option changed.
 * @property {() => import("../pane.js").Guide[]} [guides]
 * @property {() => void} [close] The tool is being put away.
 * @property {Set<unknown>} [unanswered] Clicks that are with the server.
 * @property {string} [status] What it is waiting for, shown over the image.
 */

/**
 * @typedef {object} Entry
 * @property {string} label
 * @property {string} key
 * @property {string} hint
 * @property {string} [option] The one that the bracket keys change.
 * @property {(editor: Editor) => Tool} make
 */

/** @typedef {"brush" | "eraser" | "polygon" | "lasso" | "wand" | "superpixels" | "segment" | "probe"} ToolName */

/** @type {Record<ToolName, Entry>} */
export const TOOLS = {
  brush: {
    label: "Brush",
    key: "B",
    hint: "Drag to paint. The right button erases. Shift+click draws a straight line.",
    option: "size",
    make: (editor) => brush(editor, (modifiers) => editor.ink(modifiers)),
  },
  eraser: {
    label: "Eraser",
    key: "E",
    hint: "Drag to erase. Shift+click erases a straight line.",
    option: "size",
    make: (editor) => brush(editor, () => 0),
  },
  polygon: {
    label: "Polygon",
    key: "P",
    hint: "Click the corners, or drag to trace. Enter or the first corner closes it.",
    make: polygon,
  },
  lasso: {
    label: "Lasso",
    key: "L",
    hint: "Drag around an area. The right button subtracts it.",
    make: lasso,
  },
  wand: {
    label: "Wand",
    key: "W",
    hint: "Click a material, and drag sideways or use the slider to take more or less of it.",
    option: "tolerance",
    make: wand,
  },
  superpixels: {
    label: "Superpixels",
    key: "U",
    hint: "Drag over regions to take them whole. Tolerance joins neighbours that are alike.",
    option: "likeness",
    make: superpixels,
  },
  segment: {
    label: "Click to segment",
    key: "S",
    hint: "Click the object or drag a box. Right-click what is not part of it. Enter starts the next.",
    make: segment,
  },
  probe: {
    label: "Spectrum probe",
    key: "I",
    hint: "Point at a pixel to see its spectrum. Click to keep it for comparison.",
    make: probe,
  },
};
