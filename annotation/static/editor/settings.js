/** The choices that this browser remembers: tool options and how the panes are laid out. */

import * as storage from "./storage.js";

const PREFIX = "msod-editor:";

/**
 * @template T
 * @param {string} name
 * @param {T} usual
 * @returns {T}
 */
export function recall(name, usual) {
  return storage.read(PREFIX + name) ?? usual;
}

/** @type {(name: string, value: unknown) => void} */
export function keep(name, value) {
  storage.write(PREFIX + name, value);
}

/** The page's inputs marked `data-option`. Fires "change" when one does. */
export class Options extends EventTarget {
  /** @type {Map<string, HTMLInputElement>} */
  #inputs = new Map();

  constructor() {
    super();
    for (const input of document.querySelectorAll("input")) {
      const name = input.dataset.option;
      if (!name) continue;
      this.#inputs.set(name, input);
      input.addEventListener("input", () => this.#changed(name));
      input.value = recall(name, input.defaultValue);
      this.#show(name);
    }
  }

  /** @param {string} name */
  get(name) {
    const input = this.#input(name);
    const typed = Math.round(input.valueAsNumber);
    const value = Number.isNaN(typed) ? Number(input.defaultValue) : typed;
    return Math.min(Math.max(value, Number(input.min)), Number(input.max));
  }

  /**
   * One press of a key: a small step for a small value, and a larger one for a large value.
   * @param {string} name
   * @param {1 | -1} direction
   */
  nudge(name, direction) {
    const value = this.get(name);
    this.set(name, value + direction * Math.max(1, Math.round(value / 8)));
  }

  /** @type {(name: string, value: number) => void} */
  set(name, value) {
    const before = this.get(name);
    this.#input(name).valueAsNumber = value;
    if (this.get(name) !== before) this.#changed(name);
  }

  /** @param {string} name */
  #input(name) {
    const input = this.#inputs.get(name);
    if (!input) throw new Error(`The page has no option ${name}`);
    return input;
  }

  /** @param {string} name */
  #changed(name) {
    keep(name, String(this.get(name)));
    this.#show(name);
    this.dispatchEvent(new CustomEvent("change", { detail: name }));
  }

  /** @param {string} name */
  #show(name) {
    const output = this.#input(name).parentElement?.querySelector("output");
    if (output) output.value = String(this.get(name));
  }
}
