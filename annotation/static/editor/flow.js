/** Leaving an image: submitting it, skipping it, or going to the one beside it. */

import { find, request } from "../msod/page.js";
import { ask, say } from "./dom.js";
import { explain } from "./server.js";
import { recall } from "./settings.js";
import { embed } from "./tools/segment.js";

const DOUBLE_PRESS_MS = 700;

export class Flow {
  #handedInAt = -Infinity;

  /**
   * @param {import("./queue.js").Queue} queue
   * @param {string} exit Where to go when nothing is left.
   */
  constructor(queue, exit) {
    this.queue = queue;
    this.editor = queue.editor;
    this.exit = exit;
  }

  start() {
    return this.#leave(() => this.queue.open(this.editor.work.task.id));
  }

  async submit() {
    const { editor } = this;
    if (editor.past) return say("Restore this submission, or close it, before you submit.");
    // The second press of two would hand in the next image unseen.
    if (performance.now() - this.#handedInAt < DOUBLE_PRESS_MS && !editor.mask.lastEdit) return;
    if (editor.tool.unanswered?.size)
      return say(
        "Not submitted: your last click had no answer yet. Look, then submit again.",
        "bad",
      );
    editor.tool.finish?.();
    if (editor.mask.areas().size) return this.#handIn();
    return this.nothingSalient();
  }

  async nothingSalient() {
    if ((await ask("empty-dialog")) !== "submit") return;
    this.editor.lookAt(null);
    this.editor.apply((mask) => mask.clear());
    this.editor.tool.cancel?.();
    await this.#handIn();
  }

  async skip() {
    const reason = find("#skip-reason", HTMLInputElement);
    reason.value = "";
    if ((await ask("skip-dialog")) !== "skip") return;
    await this.#leave(async () => {
      const { task } = this.editor.work;
      await request(`${task.url}skip`, { reason: reason.value });
      task.status = "skipped";
      await this.#moveOn(false);
    });
  }

  /** @param {1 | -1} direction */
  async step(direction) {
    const id = this.queue.beside(direction);
    if (id !== undefined) return this.#leave(() => this.queue.open(id));
    say(direction < 0 ? "This is your first image." : "Submit or skip an image to get more.");
  }

  /** Get the next images ready. A failure here costs only time, later. */
  async lookAhead() {
    const { queue, editor } = this;
    await queue.refresh().catch(explain);
    if (recall("segments", false)) await embed(editor.work.task).catch(explain);
  }

  #handIn() {
    return this.#leave(async () => {
      const { task, saver } = this.editor.work;
      const { history } = await saver.submit();
      Object.assign(task, { history, status: "submitted" });
      await this.#moveOn(true);
      this.#handedInAt = performance.now();
    });
  }

  /** @param {boolean} submitted */
  async #moveOn(submitted) {
    if (await this.queue.moveOn(submitted)) return;
    location.assign(this.exit);
    await new Promise(() => {}); // The page stays locked until it goes.
  }

  /**
   * Nothing can be drawn or pressed meanwhile, so no stroke lands on the wrong image.
   * @param {() => Promise<void>} action
   */
  async #leave(action) {
    const { dataset } = document.body;
    if (dataset.state === "busy") return;
    dataset.state = "busy";
    this.#handedInAt = -Infinity;
    try {
      await action();
    } catch (error) {
      say(explain(error), "bad");
      this.editor.dispatchEvent(new Event("open"));
    }
    await new Promise(requestAnimationFrame);
    dataset.state = "editable";
    this.lookAhead();
  }
}
