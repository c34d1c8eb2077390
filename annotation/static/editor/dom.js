/** Building the few parts of the page that scripts fill in. Text always goes in as text. */

import { find } from "../msod/page.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @type {(d: string, kind: string, colour?: string) => SVGPathElement} */
export function path(d, kind, colour = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", "path");
  element.setAttribute("d", d);
  element.setAttribute("class", kind);
  element.style.stroke = colour;
  return element;
}

/** @param {string} id */
export function byId(id) {
  return find(`#${id}`, HTMLElement);
}

let toastTimer = 0;

/**
 * A passing message over the image.
 * @param {string} text
 * @param {"info" | "bad"} [tone]
 */
export function say(text, tone = "info") {
  const toast = byId("toast");
  Object.assign(toast, { textContent: text, className: `notice ${tone}`, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), tone === "bad" ? 9000 : 2500);
}

/**
 * Show a dialog, and resolve with the value of the button that closed it. Escape gives "".
 * @param {string} id
 * @returns {Promise<string>}
 */
export function ask(id) {
  const dialog = find(`#${id}`, HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }),
  );
}

/** @type {(count: number, thing: string) => string} */
export function counted(count, thing) {
  return `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
}
