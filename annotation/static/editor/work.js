/** One open assignment: what the person has done on it, and the saver that keeps that. */

import { Mask } from "./mask.js";
import { Saver } from "./saver.js";

/** @import { Draft, Task } from "./server.js" */

const IDLE_SECONDS = 30;

export class Work {
  #activeAt = performance.now();

  /** @param {Task} task */
  constructor(task) {
    this.task = task;
    this.saver = new Saver(task, () => this.#content());
    const { runs, note, aids, seconds } = this.saver.recover();
    this.mask = new Mask(task.width, task.height, runs);
    this.note = note;
    this.aids = new Set(aids);
    this.seconds = seconds;
    this.mask.addEventListener("change", () => this.saver.changed());
  }

  /** Count the time since the last input, unless the person was away. */
  active() {
    const passed = (performance.now() - this.#activeAt) / 1000;
    this.resume();
    if (passed < IDLE_SECONDS) this.seconds += passed;
  }

  resume() {
    this.#activeAt = performance.now();
  }

  /**
   * Take up another version. Undo brings this one's mask back.
   * @param {Pick<Draft, "runs" | "note" | "aids">} draft
   */
  adopt({ runs, note, aids }) {
    this.note = note;
    for (const aid of aids) this.aids.add(aid);
    this.mask.replace(runs);
  }

  #content() {
    return { runs: this.mask.runs, note: this.note, aids: [...this.aids], seconds: this.seconds };
  }
}
