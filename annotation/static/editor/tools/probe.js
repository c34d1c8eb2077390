/** The spectrum under the pointer, beside a few that were kept for comparison. */

import { find, request } from "../../msod/page.js";
import { byId, make, path } from "../dom.js";
import { colourOf } from "../overlay.js";
import { explain } from "../server.js";
import { dots, line } from "./shapes.js";

/** @import { Point } from "../raster.js" */
/** @import { Task } from "../server.js" */
/** @typedef {{at: Point, values: (number | null)[]}} Spectrum */

const MOST_KEPT = 4;
const keptColour = (/** @type {number} */ index) => colourOf(index + 2);

/** @type {(kept: Spectrum[], live: Spectrum | null, task: Task) => void} */
function plot(kept, live, { bands, wavelengths }) {
  const spectra = live ? [...kept, live] : kept;
  const measured = spectra.flatMap(({ values }) => values.filter((value) => value !== null));
  const [low, high] = [Math.min(0, ...measured), Math.max(0, ...measured)];
  const places = wavelengths ?? bands.map((_, band) => band);
  const order = [...places.keys()].sort((a, b) => places[a] - places[b]);
  const [first, last] = [order[0], order[order.length - 1]];
  const colour = (/** @type {number} */ index) => (kept[index] ? keptColour(index) : "#fff");

  const curves = spectra.map(({ values }, index) => {
    // A band without data breaks the curve.
    /** @type {Point[][]} */
    const pieces = [[]];
    for (const band of order) {
      const value = values[band];
      const x = (places[band] - places[first]) / (places[last] - places[first] || 1);
      if (value === null) pieces.push([]);
      else pieces.at(-1)?.push({ x, y: 1 - (value - low) / (high - low || 1) });
    }
    const d = pieces.map((piece) => line(piece) + dots(piece)).join("");
    return path(d, "curve", colour(index));
  });
  find("#spectrum svg", SVGElement).replaceChildren(...curves);
  const figure = (/** @type {number} */ value) => String(Number(value.toPrecision(4)));
  const labels = { high: figure(high), low: figure(low), first: bands[first], last: bands[last] };
  for (const [name, text] of Object.entries(labels)) byId(`spectrum-${name}`).textContent = text;
  byId("spectrum-key").replaceChildren(
    ...spectra.map(({ at }, index) => {
      const entry = make("span", {}, `${at.x}, ${at.y}`);
      entry.style.color = colour(index);
      return entry;
    }),
  );
}

/**
 * @param {import("../editor.js").Editor} editor
 * @returns {import("./index.js").Tool}
 */
export function probe(editor) {
  const { task } = editor.work;
  /** @type {Spectrum[]} */
  let kept = [];
  /** @type {Spectrum | null} */
  let live = null;
  let busy = false;
  let open = true;

  /** @type {(at: Point, use: (spectrum: Spectrum) => void) => Promise<void>} */
  async function read(at, use) {
    try {
      use({ at, ...(await request(`${task.spectrum}?row=${at.y}&column=${at.x}`)) });
      tool.status = "";
    } catch (error) {
      tool.status = explain(error);
    }
    if (open) plot(kept, live, task);
    editor.update();
  }

  /** One request at a time, always for where the pointer is by then. */
  async function follow() {
    const at = editor.cursor && editor.pixelAt(editor.cursor);
    if (busy || !open || !at || (at.x === live?.at.x && at.y === live.at.y)) return;
    busy = true;
    await read(at, (spectrum) => (live = spectrum));
    busy = false;
    if (!tool.status) follow();
  }

  /** @type {import("./index.js").Tool} */
  const tool = {
    hover: follow,
    drag: follow,
    press(point) {
      const at = editor.pixelAt(point);
      if (at) read(at, (spectrum) => (kept = [...kept, spectrum].slice(-MOST_KEPT)));
    },
    cancel() {
      kept = [];
      plot(kept, live, task);
    },
    guides: () =>
      kept.map(({ at }, index) => {
        const d = dots([{ x: at.x + 0.5, y: at.y + 0.5 }]);
        return { d, kind: "mark", colour: keptColour(index) };
      }),
    close: () => (open = false),
  };
  plot(kept, live, task);
  return tool;
}
