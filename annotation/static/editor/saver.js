/**
 * Never losing a stroke. A change goes into this browser's storage at once, and stays there until
 * the server has it.
 *
 * A write names the version that it builds on, so the server can refuse one from a stale tab.
 */

import { Refusal, request } from "../msod/page.js";
import * as storage from "./storage.js";

/** @import { Draft, Task } from "./server.js" */
/** @typedef {Pick<Draft, "writer" | "count">} Version */
/** @typedef {Draft & {base: Version, recovered: Version[]}} Write */
/** @typedef {"saved" | "saving" | "offline" | "signed-out" | "refused" | "conflict"} State */

const DELAY_MS = 600;
const RETRY_MS = 1500;
const TIMEOUT_MS = 20_000;
const PREFIX = "msod-draft:";

/** @type {Set<Saver>} */
export const unsaved = new Set();

/** @type {(draft: Version) => Version} */
const versionOf = ({ writer, count }) => ({ writer, count });

/** Fires "state" whenever what the page says about saving may have changed. */
export class Saver extends EventTarget {
  /** @type {State} */
  state = "saved";
  /** Why the server said no. */
  reason = "";
  /** False when the browser's storage is full or switched off. */
  keptLocally = true;
  /**
   * The other tab's version, during a conflict.
   * @type {Draft | undefined}
   */
  theirs;
  #writer = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  #count = 0;
  #timer = 0;
  /** @type {Promise<unknown>} */
  #sending = Promise.resolve();
  #content;
  #base;
  /**
   * Earlier tabs' work that this one took from the storage. It may yet reach the server.
   * @type {Version[]}
   */
  #recovered = [];

  /**
   * @param {Task} task
   * @param {() => Omit<Draft, "writer" | "count">} content
   */
  constructor(task, content) {
    super();
    this.task = task;
    this.#content = content;
    this.#base = versionOf(task.draft);
    this.submitted = task.submitted;
  }

  get #slot() {
    return `${PREFIX}${this.task.key}:${this.#writer}`;
  }

  /** The draft to start from: one that never reached the server, or else the server's. */
  recover() {
    const { key, draft } = this.task;
    for (const slot of storage.names(PREFIX + key)) {
      /** @type {Write | undefined} */
      const kept = storage.read(slot);
      storage.remove(slot);
      if (!kept || (kept.writer === draft.writer && kept.count <= draft.count)) continue;
      this.#base = kept.base;
      this.#recovered = [...kept.recovered, versionOf(kept)];
      this.#keep(kept);
      return kept;
    }
    return draft;
  }

  changed() {
    this.#keep(this.#content());
  }

  /** Send what is waiting now, in a request that can outlive the page. */
  flush() {
    if (this.state !== "saving") return;
    request(`${this.task.url}draft`, this.#write(), { keepalive: true }).catch(() => {
      // Too large for such a request. The usual save, or the copy in this browser, takes over.
    });
  }

  /** Rejects with the cause if the work was not taken. */
  async submit() {
    this.#count++;
    const count = this.#count;
    const answer = await this.#send("submit");
    this.submitted = count === this.#count;
    this.dispatchEvent(new Event("state"));
    return answer;
  }

  /** End a conflict. What this tab holds next is saved over the other tab's version. */
  resolve() {
    if (this.theirs) this.#base = versionOf(this.theirs);
    this.theirs = undefined;
    this.state = "saving";
    this.changed();
  }

  /** @param {Omit<Draft, "writer" | "count">} content */
  #keep(content) {
    this.#count++;
    this.submitted = false;
    this.keptLocally = storage.write(this.#slot, this.#write(content));
    this.#enter(this.state === "saved" ? "saving" : this.state, DELAY_MS);
  }

  /** @returns {Write} */
  #write(content = this.#content()) {
    const version = { writer: this.#writer, count: this.#count };
    return { ...content, ...version, base: this.#base, recovered: this.#recovered };
  }

  /** @type {(state: State, delay: number) => void} */
  #enter(state, delay) {
    this.state = state;
    if (state === "saved") {
      unsaved.delete(this);
      storage.remove(this.#slot);
    } else {
      unsaved.add(this);
      // Not put off by later changes, so that steady drawing is saved too.
      this.#timer ||= setTimeout(() => this.#save(), delay);
    }
    this.dispatchEvent(new Event("state"));
  }

  async #save() {
    // The state tells the person of a failure.
    if (this.state !== "saved" && this.state !== "conflict")
      await this.#send("draft").catch(() => {});
    this.#timer = 0;
    if (this.state !== "saved" && this.state !== "conflict")
      this.#enter(this.state, this.state === "saving" ? DELAY_MS : RETRY_MS);
  }

  /**
   * One request at a time, so that they arrive in order.
   * @param {"draft" | "submit"} action
   */
  #send(action) {
    const sent = this.#sending.then(async () => {
      const write = this.#write();
      try {
        const signal = AbortSignal.timeout(TIMEOUT_MS);
        const answer = await request(this.task.url + action, write, { signal });
        this.#base = answer.version;
        this.#enter(write.count === this.#count ? "saved" : "saving", DELAY_MS);
        return answer;
      } catch (error) {
        this.#fail(error, action);
        throw error;
      }
    });
    this.#sending = sent.catch(() => {});
    return sent;
  }

  /** @type {(error: unknown, action: string) => void} */
  #fail(error, action) {
    if (!(error instanceof Refusal) || error.status >= 500) return this.#enter("offline", RETRY_MS);
    // A 403 here is a missing CSRF cookie, and a 404 is someone else's login. Signing in mends both.
    if ([401, 403, 404].includes(error.status)) return this.#enter("signed-out", RETRY_MS);
    if (error.status === 409) {
      this.theirs = /** @type {{draft: Draft}} */ (error.answer).draft;
      return this.#enter("conflict", RETRY_MS);
    }
    this.reason = error.message;
    // A submission that is turned down leaves a draft that can still be saved.
    this.#enter(action === "submit" ? "saving" : "refused", RETRY_MS);
  }
}
