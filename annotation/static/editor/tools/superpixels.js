/** Painting with superpixels. The server cuts the image up; the tolerance joins cells here, live. */

import { say } from "../dom.js";
import { snap, stroke } from "../raster.js";
import { Groups } from "../regions.js";
import { download, explain } from "../server.js";

/** @import { Point, Span } from "../raster.js" */

const SETTLE_MS = 200;

/** The cells of one image, and how alike each two neighbours are. */
class Cells {
  regions = new Int32Array();

  /**
   * @param {ArrayBuffer} buffer Each pixel's cell, then cell, cell and distance for each border.
   * @param {{width: number, height: number}} size
   */
  constructor(buffer, { width, height }) {
    this.cells = new Uint16Array(buffer, 0, width * height);
    this.borders = new Uint16Array(buffer, 2 * width * height);
    /** @type {[y: number, left: number, right: number][][]} */
    this.spans = [];
    for (let y = 0; y < height; y++) {
      const row = this.cells.subarray(y * width, (y + 1) * width);
      for (let left = 0, x = 1; x <= width; x++) {
        if (x < width && row[x] === row[left]) continue;
        this.spans[row[left]] ??= [];
        this.spans[row[left]].push([y, left, x]);
        left = x;
      }
    }
  }

  /** @param {number} tolerance */
  join(tolerance) {
    const { borders } = this;
    const groups = new Groups(this.spans.length);
    for (let i = 0; i < borders.length; i += 3)
      if (borders[i + 2] < tolerance) groups.join(borders[i], borders[i + 1]);
    this.regions = groups.parents.map((_, cell) => groups.of(cell));
  }

  /** @type {(region: number, pen: Span) => void} */
  paint(region, pen) {
    this.spans.forEach((spans, cell) => {
      if (this.regions[cell] === region) for (const span of spans) pen(...span);
    });
  }
}

/**
 * @param {import("../editor.js").Editor} editor
 * @returns {import("./index.js").Tool}
 */
export function superpixels(editor) {
  const { mask, work, options, stage } = editor;
  /** @type {Cells | null} */
  let cells = null;
  /** @type {{pen: Span, last: Point, taken: Set<number>} | null} */
  let sweep = null;
  let wanted = "";
  let timer = 0;

  async function load() {
    const url = `${work.task.url}superpixels?count=${options.get("cells")}`;
    wanted = url;
    try {
      const buffer = await (await download(url)).arrayBuffer();
      if (wanted !== url) return;
      cells = new Cells(buffer, mask);
      show();
    } catch (error) {
      say(explain(error), "bad");
    }
    tool.status = "";
    editor.update();
  }

  function show() {
    cells?.join(options.get("likeness"));
    stage.overlay.mosaic = cells;
    stage.restyle();
  }

  /** @param {Point} to */
  function drag(to) {
    const [found, current] = [cells, sweep];
    if (!found || !current) return;
    stroke(snap(current.last, 1), snap(to, 1), 0.5, (y, left, right) => {
      for (let x = left; x < right; x++) {
        if (!editor.pixelAt({ x, y })) continue;
        const region = found.regions[found.cells[y * mask.width + x]];
        if (!current.taken.has(region)) found.paint(region, current.pen);
        current.taken.add(region);
        work.aids.add("superpixels");
      }
    });
    current.last = to;
  }

  function finish() {
    sweep = null;
    mask.commit();
  }

  /** @type {import("./index.js").Tool} */
  const tool = {
    status: "Finding regions…",
    press(at, modifiers) {
      sweep = { pen: mask.pen(editor.ink(modifiers)), last: at, taken: new Set() };
      drag(at);
    },
    drag,
    release: finish,
    finish,
    tune(option) {
      if (option === "likeness") show();
      if (option !== "cells") return;
      tool.status = "Finding regions…";
      editor.update();
      clearTimeout(timer);
      timer = setTimeout(load, SETTLE_MS);
    },
    close() {
      clearTimeout(timer);
      [wanted, cells] = ["", null];
      show();
    },
  };
  load();
  return tool;
}
