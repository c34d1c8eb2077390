/** The one byte array that every tool draws on, and its undo history. */

import { eachRun, encode, wordsOf } from "./runs.js";

/** @import { Runs } from "./runs.js" */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */
/**
 * Start, end and XOR of each stretch that changed. Applied again, it undoes itself.
 * @typedef {Uint32Array} Edit
 */

const HISTORY_BYTES = 256 * 2 ** 20;

/**
 * Grows `box`, or starts one.
 * @param {Box | null} box
 * @param {number} left
 * @param {number} top
 * @param {number} right
 * @param {number} bottom
 */
function cover(box, left, top, right, bottom) {
  if (!box) return { left, top, right, bottom };
  box.left = Math.min(box.left, left);
  box.top = Math.min(box.top, top);
  box.right = Math.max(box.right, right);
  box.bottom = Math.max(box.bottom, bottom);
  return box;
}

/** Fires "change" after each commit, undo and redo. */
export class Mask extends EventTarget {
  /** @type {Edit[]} */ #done = [];
  /** @type {Edit[]} */ #undone = [];
  /** @type {Box | null} */ #uncommitted = null;
  /** @type {Box | null} */ #unshown = null;
  /** @type {Runs | null} */ #runs;
  #committed;

  /**
   * @param {number} width
   * @param {number} height
   * @param {Runs} runs
   */
  constructor(width, height, runs) {
    super();
    this.width = width;
    this.height = height;
    this.labels = new Uint8Array(width * height);
    this.#committed = new Uint8Array(width * height);
    this.#runs = runs;
    for (const array of [this.labels, this.#committed])
      eachRun(runs, (label, start, end) => array.fill(label, start, end));
  }

  get runs() {
    this.#runs ??= encode(this.labels);
    return this.#runs;
  }

  get lastEdit() {
    return this.#done.at(-1);
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** Whether a stroke is under way. */
  get busy() {
    return this.#uncommitted !== null;
  }

  /** Pixels by object number. */
  areas() {
    /** @type {Map<number, number>} */
    const areas = new Map();
    eachRun(this.runs, (label, start, end) =>
      areas.set(label, (areas.get(label) ?? 0) + end - start),
    );
    return areas;
  }

  /**
   * A function that gives part of a row this label. Whatever is outside the image is left out.
   * @param {number} label
   * @param {number} [over] Change only the pixels that have this label.
   * @returns {import("./raster.js").Span}
   */
  pen(label, over) {
    const { labels, width, height } = this;
    return (y, from, to) => {
      const [left, right] = [Math.max(from, 0), Math.min(to, width)];
      if (y < 0 || y >= height || left >= right) return;
      const [start, end] = [y * width + left, y * width + right];
      if (over === undefined) labels.fill(label, start, end);
      else for (let i = start; i < end; i++) if (labels[i] === over) labels[i] = label;
      this.#touch(left, y, right, y + 1);
    };
  }

  /**
   * Paint what is not background in `runs`, with its own labels unless one is given.
   * @param {Runs} runs
   * @param {number} [label]
   */
  paint(runs, label) {
    eachRun(runs, (own, start, end) => this.labels.fill(label ?? own, start, end));
    this.#touch(0, 0, this.width, this.height);
  }

  clear() {
    this.labels.fill(0);
    this.#touch(0, 0, this.width, this.height);
  }

  /**
   * Start again from another mask, as one step that can be undone.
   * @param {Runs} runs
   */
  replace(runs) {
    this.clear();
    this.paint(runs);
    this.commit();
  }

  /** End the stroke, and make it one step of the history unless it changed nothing. */
  commit() {
    const box = this.#uncommitted;
    if (!box) return undefined;
    this.#uncommitted = null;
    const edit = this.#difference(box);
    if (edit.length) {
      this.#done.push(edit);
      this.#undone = [];
      let bytes = this.#done.reduce((sum, each) => sum + each.byteLength, 0);
      while (bytes > HISTORY_BYTES && this.#done.length > 1)
        bytes -= this.#done.shift()?.byteLength ?? 0;
    }
    this.dispatchEvent(new Event("change"));
    return edit.length ? edit : undefined;
  }

  /** Take back the last step for good, because the stroke that follows stands in for it. */
  retract() {
    const edit = this.#done.pop();
    if (!edit) return;
    this.#apply(edit);
    this.#touch(0, 0, this.width, this.height);
  }

  undo() {
    this.#step(this.#done, this.#undone);
  }

  redo() {
    this.#step(this.#undone, this.#done);
  }

  /** The part that changed since the last call. */
  takeUnshown() {
    const box = this.#unshown;
    this.#unshown = null;
    return box;
  }

  /**
   * @param {Edit[]} from
   * @param {Edit[]} to
   */
  #step(from, to) {
    const edit = this.busy ? undefined : from.pop();
    if (!edit) return;
    to.push(edit);
    this.#apply(edit);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Edit} edit */
  #apply(edit) {
    const { labels } = this;
    const committed = this.#committed;
    for (let i = 0; i < edit.length; i += 3)
      for (let at = edit[i]; at < edit[i + 1]; at++) committed[at] = labels[at] ^= edit[i + 2];
    this.#runs = null;
    this.#unshown = cover(null, 0, 0, this.width, this.height);
  }

  /** @type {(left: number, top: number, right: number, bottom: number) => void} */
  #touch(left, top, right, bottom) {
    this.#runs = null;
    this.#uncommitted = cover(this.#uncommitted, left, top, right, bottom);
    this.#unshown = cover(this.#unshown, left, top, right, bottom);
  }

  /**
   * What changed inside a box, which from now on counts as committed.
   * @param {Box} box
   */
  #difference({ left, top, right, bottom }) {
    const { labels, width } = this;
    const committed = this.#committed;
    const [now, before] = [wordsOf(labels), wordsOf(committed)];
    const edit = [];
    for (let y = top; y < bottom; y++) {
      const end = y * width + right;
      for (let at = y * width + left; at < end;) {
        if (!(at & 3)) while (at + 4 < end && now[at >> 2] === before[at >> 2]) at += 4;
        const start = at;
        const xor = labels[at] ^ committed[at++];
        if (!xor) continue;
        while (at < end && (labels[at] ^ committed[at]) === xor) at++;
        edit.push(start, at, xor);
      }
    }
    committed.set(labels.subarray(top * width, bottom * width), top * width);
    return Uint32Array.from(edit);
  }
}
