/** A sample's views, ready to draw. Their full bit depth is fetched only once levels need it. */

import { Planes } from "./levels.js";
import { download, remember } from "./server.js";

/** @import { Levels } from "./levels.js" */

const KEPT = 8;
export const ALL_CHANNELS = [0, 1, 2];

export class Pictures {
  /** @type {Map<string, Promise<ImageBitmap>>} */ #plain = new Map();
  /** @type {Map<string, Promise<ImageBitmap>>} */ #adjusted = new Map();
  /** @type {Map<string, Promise<Planes>>} */ #planes = new Map();
  /**
   * Set by hand, by view.
   * @type {Map<string, Levels[]>}
   */
  chosen = new Map();

  /** @param {import("./server.js").Task} task */
  constructor(task) {
    this.task = task;
  }

  /**
   * @param {string} view
   * @param {boolean} automatic Whether auto-contrast is on.
   */
  picture(view, automatic) {
    if (automatic || this.chosen.has(view)) {
      const key = JSON.stringify([view, this.chosen.get(view)]);
      return remember(this.#adjusted, key, KEPT / 2, async () =>
        (await this.planes(view)).render(await this.levels(view, automatic)),
      );
    }
    return remember(this.#plain, view, KEPT, async () => {
      const response = await download(`${this.task.pictures}${view}?lossless`);
      return createImageBitmap(await response.blob());
    });
  }

  /** @param {string} view */
  planes(view) {
    const { url, width, height } = this.task;
    return remember(this.#planes, view, KEPT / 2, async () => {
      const response = await download(`${url}planes/${view}`);
      return new Planes(await response.arrayBuffer(), width, height);
    });
  }

  /**
   * The levels in force for red, green and blue.
   * @param {string} view
   * @param {boolean} automatic
   */
  async levels(view, automatic) {
    const planes = await this.planes(view);
    const chosen = this.chosen.get(view);
    if (chosen) return chosen;
    const shared = automatic ? planes.automatic(ALL_CHANNELS) : planes.usual;
    return ALL_CHANNELS.map(() => shared);
  }
}
