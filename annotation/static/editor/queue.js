/** The person's assignments in order. The next one is fetched and decoded before it is asked for. */

import { request } from "../msod/page.js";
import { Pictures } from "./pictures.js";
import { explain } from "./server.js";
import { Work } from "./work.js";

/** @import { Task } from "./server.js" */
/** @typedef {{pictures: Pictures, work?: Work}} Slot */

/** Fires "update" when the order or the counts have changed. */
export class Queue extends EventTarget {
  /** @type {number[]} */ done = [];
  /** @type {number[]} */ ahead = [];
  /** @type {number | null} */ left = null;
  /** @type {Map<number, Slot>} */ #slots = new Map();
  #requests = 0;

  /**
   * @param {import("./editor.js").Editor} editor
   * @param {string} url
   */
  constructor(editor, url) {
    super();
    this.editor = editor;
    this.url = url;
    const { work } = editor;
    this.#slots.set(work.task.id, { pictures: new Pictures(work.task), work });
  }

  get #current() {
    return this.editor.work.task;
  }

  /**
   * The assignment before or after the one on screen.
   * @param {1 | -1} direction
   */
  beside(direction) {
    const order = [...this.done, ...this.ahead];
    const at = order.indexOf(this.#current.id);
    if (at < 0) return direction > 0 ? this.ahead[0] : this.done.at(-1);
    return order[at + direction];
  }

  /** @param {number} id */
  async open(id) {
    const slot = this.#slots.get(id) ?? this.#hold(await this.#fetch(id));
    // An image that can't be shown still opens, so that the person learns why and can skip it.
    await this.editor.stage.prepare(slot.pictures).catch(explain);
    slot.work ??= new Work(slot.pictures.task);
    this.editor.open(slot.work, slot.pictures);
    history.replaceState(null, "", slot.work.task.url);
    this.dispatchEvent(new Event("update"));
  }

  /**
   * The one on screen is finished. Resolves with false if there is no other to open.
   * @param {boolean} submitted
   */
  async moveOn(submitted) {
    const { id, correction } = this.#current;
    if (correction) return false;
    this.#requests++; // An answer that is on its way is out of date.
    if (this.ahead.includes(id) && this.left) this.left--;
    if (submitted && !this.done.includes(id)) this.done.push(id);
    this.ahead = this.ahead.filter((each) => each !== id);
    if (!this.ahead.length) await this.refresh();
    if (this.ahead.length) await this.open(this.ahead[0]);
    return this.ahead.length > 0;
  }

  async refresh() {
    if (this.#current.correction) return;
    const asked = ++this.#requests;
    /** @type {{tasks: Task[], done: number[], left: number}} */
    const { tasks, done, left } = await request(this.url, {});
    if (asked !== this.#requests) return;
    Object.assign(this, { ahead: tasks.map((task) => task.id), done, left });
    const wanted = [this.#current.id, this.beside(-1), ...this.ahead];
    for (const [id, { work }] of this.#slots)
      if (!wanted.includes(id) && (work?.saver.state ?? "saved") === "saved")
        this.#slots.delete(id);
    for (const task of tasks) {
      const work = this.#slots.get(task.id)?.work;
      if (work) this.#catchUp(work, task);
      else this.#hold(task);
    }
    this.dispatchEvent(new Event("update"));
    for (const id of this.ahead) {
      const slot = this.#slots.get(id);
      if (slot) await this.editor.stage.prepare(slot.pictures);
    }
  }

  /**
   * A reviewer may have sent the work back since it was opened.
   * @type {(work: Work, task: Task) => void}
   */
  #catchUp(work, { status, comments }) {
    if (status === work.task.status) return;
    Object.assign(work.task, { status, comments });
    if (work !== this.editor.work) return;
    this.editor.dispatchEvent(new Event("open"));
    this.editor.stage.redraw();
  }

  /** @param {Task} task */
  #hold(task) {
    const known = this.#slots.get(task.id)?.pictures;
    const pictures = known?.task.pictures === task.pictures ? known : new Pictures(task);
    pictures.task = task;
    /** @type {Slot} */
    const slot = { pictures };
    this.#slots.set(task.id, slot);
    return slot;
  }

  /** @type {(id: number) => Promise<Task>} */
  #fetch(id) {
    return request(this.#current.url.replace(/\d+\/$/, `${id}/task`));
  }
}
