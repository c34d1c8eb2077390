/** The polygon and the lasso: an outline that is filled when it closes. */

import { polygon as fill } from "../raster.js";
import { apart, dots, line } from "./shapes.js";

/** @import { Editor } from "../editor.js" */
/** @import { Point } from "../raster.js" */
/** @import { Tool } from "./index.js" */

const CLOSES_WITHIN = 7;
const TRACE_STEP = 9;
const SAME_SPOT = 2;

class Outline {
  /** @type {Point[]} */
  points = [];
  ink = 0;

  /** @param {Editor} editor */
  constructor(editor) {
    this.mask = editor.mask;
  }

  finish = () => {
    fill(this.points, this.mask.height, this.mask.pen(this.ink));
    this.cancel();
    this.mask.commit();
  };

  cancel = () => {
    this.points = [];
  };

  /** @param {Point[]} ahead */
  guide(...ahead) {
    return { d: line([...this.points, ...ahead]), kind: this.ink ? "area" : "area dashed" };
  }
}

/** @type {(editor: Editor) => Tool} */
export function lasso(editor) {
  const outline = new Outline(editor);
  return {
    press: (at, modifiers) => Object.assign(outline, { points: [at], ink: editor.ink(modifiers) }),
    drag: (at) => outline.points.length && outline.points.push(at),
    release: outline.finish,
    finish: outline.finish,
    cancel: outline.cancel,
    guides: () => [outline.guide()],
  };
}

/** @type {(editor: Editor) => Tool} */
export function polygon(editor) {
  const outline = new Outline(editor);
  /** @type {(at: Point, index: number, distance: number) => boolean} */
  function near(at, index, distance) {
    const corner = outline.points.at(index);
    return corner !== undefined && apart(editor, at, corner) < distance;
  }
  // The last corner closes it too, which makes a double click do so.
  const closes = (/** @type {Point} */ at) =>
    outline.points.length > 2 && (near(at, 0, CLOSES_WITHIN) || near(at, -1, SAME_SPOT));

  return {
    press(at, modifiers) {
      if (!outline.points.length) outline.ink = editor.ink(modifiers);
      if (closes(at)) outline.finish();
      else if (!near(at, -1, SAME_SPOT)) outline.points.push(at);
    },
    drag: (at) => outline.points.length && !near(at, -1, TRACE_STEP) && outline.points.push(at),
    finish: outline.finish,
    cancel: outline.cancel,
    stepBack: () => outline.points.pop() !== undefined,
    guides() {
      const { cursor } = editor;
      const { points } = outline;
      if (!points.length) return [];
      const closing = cursor && points.length > 2 && near(cursor, 0, CLOSES_WITHIN);
      return [
        outline.guide(...(cursor ? [closing ? points[0] : cursor] : [])),
        { d: dots(points), kind: "corner" },
        { d: dots(closing ? [points[0]] : []), kind: "mark" },
      ];
    },
  };
}
