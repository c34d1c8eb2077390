/**
 * The mask as it is laid over the image. It is sampled at the screen's resolution, so its cost does
 * not grow with the image or the number of strokes, and outlines stay thin at any zoom.
 */

/** @import { Box, Mask } from "./mask.js" */
/** @import { Viewport } from "./viewport.js" */
/**
 * Superpixels: each pixel's cell, and each cell's region.
 * @typedef {{cells: Uint16Array, regions: Int32Array}} Mosaic
 */

// Okabe and Ito's colours, which colour-blind people can tell apart.
const COLOURS = ["#e69f00", "#56b4e9", "#00b884", "#f0e442", "#cc79a7", "#d55e00", "#2f8fd8"];
const SEAM = 0x59ffffff;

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
    this.#line = Math.round(1.4 * devicePixelRatio);
    /** @type {(count: number, offset: number, size: number) => Int32Array<ArrayBuffer>} */
    const lookup = (count, offset, size) =>
      new Int32Array(count + 2 * this.#line).map((_, index) => {
        const at = Math.floor(((index - this.#line + 0.5) / devicePixelRatio - offset) / scale);
        return at >= 0 && at < size ? at : -1;
      });
    this.#columns = lookup(width, x, image.width);
    this.#rows = lookup(height, y, image.height);
  }

  /**
   * Paint a box of device pixels.
   * @param {Mask} mask
   * @param {Box} box
   */
  paint({ labels, width }, { left, top, right, bottom }) {
    const out = new Uint32Array(this.image.data.buffer);
    const [columns, rows, line, fill] = [this.#columns, this.#rows, this.#line, this.#fill];
    const { mosaic } = this;
    for (let y = top; y < bottom; y++) {
      const start = y * this.image.width;
      out.fill(0, start + left, start + right);
      if (rows[y + line] < 0) continue;
      const row = rows[y + line] * width;
      const above = rows[y] * width;
      const below = rows[y + 2 * line] * width;
      if (mosaic) this.#seams(mosaic, width, y, out.subarray(start, start + right), left);
      for (let x = left; x < right; x++) {
        const column = columns[x + line];
        const label = column < 0 ? 0 : labels[row + column];
        if (!label) continue;
        const before = columns[x];
        const after = columns[x + 2 * line];
        const within =
          (above | below | before | after) >= 0 &&
          labels[row + before] === label &&
          labels[row + after] === label &&
          labels[above + column] === label &&
          labels[below + column] === label;
        out[start + x] = within ? fill[label] : OUTLINE[label];
      }
    }
  }

  /**
   * @param {Mosaic} mosaic
   * @param {number} width
   * @param {number} y
   * @param {Uint32Array} out
   * @param {number} left
   */
  #seams({ cells, regions }, width, y, out, left) {
    const [columns, line] = [this.#columns, this.#line];
    const row = this.#rows[y + line] * width;
    const above = this.#rows[y + line - 1] * width;
    for (let x = left; x < out.length; x++) {
      const column = columns[x + line];
      const before = columns[x + line - 1];
      if ((above | column | before) < 0) continue;
      const region = regions[cells[row + column]];
      if (region !== regions[cells[row + before]] || region !== regions[cells[above + column]])
        out[x] = SEAM;
    }
  }
}
