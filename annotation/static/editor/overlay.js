/**
 * The mask as it is laid over the image. It is sampled at the screen's resolution, so its cost does
 * not grow with the image or the number of strokes, and outlines stay thin at any zoom.
 */

/** @import { Box, Mask } from "./mask.js" */
/** @import { Viewport } from "../datasets/viewport.js" */
/**
 * Superpixels: each pixel's cell, and each cell's region.
 * @typedef {{cells: Uint16Array, regions: Int32Array}} Mosaic
 */

// Okabe and Ito's colours, which colour-blind people can tell apart.
const COLOURS = ["#e69f00", "#56b4e9", "#00b884", "#f0e442", "#cc79a7", "#d55e00", "#2f8fd8"];
// Canvas pixels: opacity, blue, green, red.
const [SEAM, KEYLINE, OPAQUE] = [0x90ffc040, 0x80000000, 0xff000000];
/** How many device pixels beyond the canvas the outline looks. */
const PAD = 6;

/** @param {number} label */
export function colourOf(label) {
  return COLOURS[(label - 1) % COLOURS.length];
}

/**
 * Each label's colour as the four bytes of a canvas pixel.
 * @param {number} opacity
 */
function palette(opacity) {
  const bytes = new Uint8ClampedArray(256 * 4);
  for (let label = 1; label < 256; label++) {
    const hex = Number.parseInt(colourOf(label).slice(1), 16);
    bytes.set([hex >> 16, (hex >> 8) & 255, hex & 255, opacity * 255], label * 4);
  }
  return new Uint32Array(bytes.buffer);
}

const OUTLINE = palette(1);

export class Overlay {
  image = new ImageData(1, 1);
  /** @type {Mosaic | null} */
  mosaic = null;
  #fill = palette(0);
  #columns = new Int32Array();
  #rows = new Int32Array();
  #line = 1;

  /** @param {number} opacity */
  set opacity(opacity) {
    this.#fill = palette(opacity);
  }

  /**
   * Work out which image column and row each device pixel shows. -1 is outside the image.
   * @param {Viewport} viewport
   * @param {{width: number, height: number}} canvas
   */
  aim({ x, y, scale, image }, { width, height }) {
    if (this.image.width !== width || this.image.height !== height)
      this.image = new ImageData(width, height);
    this.#line = Math.min(Math.round(1.4 * devicePixelRatio), PAD - 1);
    /** @type {(count: number, offset: number, size: number) => Int32Array<ArrayBuffer>} */
    const lookup = (count, offset, size) =>
      new Int32Array(count + 2 * PAD).map((_, index) => {
        const at = Math.floor(((index - PAD + 0.5) / devicePixelRatio - offset) / scale);
        return at >= 0 && at < size ? at : -1;
      });
    this.#columns = lookup(width, x, image.width);
    this.#rows = lookup(height, y, image.height);
  }

  /**
   * Paint a box of device pixels. An outline has a dark line inside it, to show on any colour.
   * @param {Mask} mask
   * @param {Box} box
   */
  paint({ labels, width }, { left, top, right, bottom }) {
    const pixels = new Uint32Array(this.image.data.buffer);
    const [columns, rows, line, fill] = [this.#columns, this.#rows, this.#line, this.#fill];

    /** @type {(x: number, y: number, reach: number, label: number) => boolean} */
    function surrounded(x, y, reach, label) {
      const row = rows[y] * width;
      const before = columns[x - reach];
      const after = columns[x + reach];
      return (
        (before | after | rows[y - reach] | rows[y + reach]) >= 0 &&
        labels[row + before] === label &&
        labels[row + after] === label &&
        labels[rows[y - reach] * width + columns[x]] === label &&
        labels[rows[y + reach] * width + columns[x]] === label
      );
    }

    for (let y = top + PAD; y < bottom + PAD; y++) {
      const start = (y - PAD) * this.image.width - PAD;
      pixels.fill(0, start + PAD + left, start + PAD + right);
      if (rows[y] < 0) continue;
      const row = rows[y] * width;
      for (let x = left + PAD; x < right + PAD; x++) {
        const label = columns[x] < 0 ? 0 : labels[row + columns[x]];
        if (!label) continue;
        if (!surrounded(x, y, line, label)) pixels[start + x] = OUTLINE[label];
        else pixels[start + x] = surrounded(x, y, line + 1, label) ? fill[label] : KEYLINE;
      }
    }
    if (this.mosaic) this.#seams(this.mosaic, width, { left, top, right, bottom });
  }

  /** @type {(mosaic: Mosaic, width: number, box: Box) => void} */
  #seams({ cells, regions }, width, { left, top, right, bottom }) {
    const pixels = new Uint32Array(this.image.data.buffer);
    const [columns, rows] = [this.#columns, this.#rows];
    for (let y = top; y < bottom; y++) {
      const row = rows[y + PAD] * width;
      const above = rows[y + PAD - 1] * width;
      for (let x = left, at = y * this.image.width + left; x < right; x++, at++) {
        const column = columns[x + PAD];
        const before = columns[x + PAD - 1];
        if ((row | above | column | before) < 0 || pixels[at] >= OPAQUE) continue;
        const region = regions[cells[row + column]];
        if (region !== regions[cells[row + before]] || region !== regions[cells[above + column]])
          pixels[at] = SEAM;
      }
    }
  }
}
