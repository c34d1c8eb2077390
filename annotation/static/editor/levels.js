/** Black point, white point and gamma, applied to a view's 16-bit values. */

/** @typedef {{black: number, white: number, gamma: number}} Levels Points run from 0 to TOP. */

export const TOP = 65535;
const CLIPPED = 0.001;
const MID_TONE = 0.35;

/** One view at its full bit depth. */
export class Planes {
  /** @type {Uint32Array[] | undefined} */
  #histograms;

  /**
   * @param {ArrayBuffer} buffer The usual black and white, then each pixel's channels.
   * @param {number} width
   * @param {number} height
   */
  constructor(buffer, width, height) {
    const [black, white] = new Uint16Array(buffer, 0, 2);
    this.usual = { black, white, gamma: 1 };
    this.values = new Uint16Array(buffer, 4);
    this.channels = this.values.length / (width * height);
    this.canvas = new OffscreenCanvas(width, height);
  }

  /**
   * Counts by value, from a sample of a large image.
   * @param {number[]} channels
   */
  histogram(channels) {
    const { values } = this;
    const stride = this.channels * (values.length > 2 ** 21 ? 7 : 1);
    this.#histograms ??= Array.from({ length: this.channels }, (_, channel) => {
      const counts = new Uint32Array(TOP + 1);
      for (let i = channel; i < values.length; i += stride) counts[values[i]]++;
      return counts;
    });
    const chosen = this.#histograms.filter((_, channel) => channels.includes(channel));
    return chosen.reduce((sum, counts) => sum.map((count, value) => count + counts[value]));
  }

  /**
   * Stretch the range in use, and lift the mid-tones if a few bright things keep the rest dark.
   * @param {number[]} channels
   * @returns {Levels}
   */
  automatic(channels) {
    const counts = this.histogram(channels);
    const total = counts.reduce((sum, count) => sum + count);
    const quantile = (/** @type {number} */ share) => {
      let seen = 0;
      return counts.findIndex((count) => {
        seen += count;
        return count > 0 && seen >= share * total;
      });
    };
    let [black, white] = [quantile(CLIPPED), quantile(1 - CLIPPED)];
    if (white <= black) [black, white] = [quantile(0), quantile(1)]; // a speck on a flat ground
    if (white <= black) return this.usual;
    const dim = [0.5, 0.75, 0.95].map(quantile).find((value) => value > black) ?? white;
    const gamma = Math.log((dim - black) / (white - black)) / Math.log(MID_TONE);
    return { black, white, gamma: Math.min(Math.max(gamma, 1), 5) };
  }

  /** @param {Levels[]} levels For red, green and blue. */
  render(levels) {
    const [red, green, blue] = levels.map(curve);
    const { values, channels, canvas } = this;
    const image = new ImageData(canvas.width, canvas.height);
    const out = new Uint32Array(image.data.buffer);
    const next = channels === 3 ? 1 : 0;
    for (let pixel = 0, i = 0; pixel < out.length; pixel++, i += channels) {
      const colour = (blue[values[i + 2 * next]] << 16) | (green[values[i + next]] << 8);
      out[pixel] = 0xff000000 | colour | red[values[i]];
    }
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas.transferToImageBitmap();
  }
}

/** @param {Levels} levels */
function curve({ black, white, gamma }) {
  const table = new Uint8ClampedArray(TOP + 1).fill(255, black + 1);
  for (let value = black + 1; value < white; value++)
    table[value] = 255 * ((value - black) / (white - black)) ** (1 / gamma);
  return table;
}
