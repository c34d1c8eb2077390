/** Reviewing one sample: choosing a mask, the layers over the picture, and the keys. */

import { find, isTyping } from "../msod/page.js";
import { Panes } from "./panes.js";
import { Pins } from "./pins.js";

const form = find("#decision", HTMLFormElement);
const view = find("#view", HTMLSelectElement);
const choices = [...form.querySelectorAll("input")].filter(({ name }) => name === "choice");
const switches = [...form.querySelectorAll("input")].filter(({ type }) => type === "checkbox");
const panes = new Panes(
  [...form.querySelectorAll("svg")].filter((svg) => svg.matches(".pane")),
  { width: Number(form.dataset.width), height: Number(form.dataset.height) },
  () => pins.draw(),
);
/** @type {Pins} */
const pins = new Pins(form, panes);

const chosen = () => choices.find((choice) => choice.checked);

function showChoice() {
  const choice = chosen();
  if (!choice) return;
  const path = `#path-${choice.value}`;
  const shown = find("#shown", SVGUseElement);
  shown.setAttribute("href", path);
  shown.style.setProperty("--ink", getComputedStyle(choice).getPropertyValue("--ink"));
  find("#shown-name", HTMLElement).textContent = choice.dataset.name ?? "";
  for (const outline of form.querySelectorAll(".outlines use")) {
    outline.classList.toggle("lit", outline.getAttribute("href") === path);
  }
  for (const button of form.querySelectorAll("#leave-out, #send-back")) {
    button.toggleAttribute("disabled", !choice.dataset.spot);
  }
  const label = form.querySelector("#leave-out span");
  if (label) label.textContent = "leftOut" in choice.dataset ? "Put back" : "Leave out";
}

/** The view and the layers stay as they are from one sample to the next. */
function remember() {
  sessionStorage.setItem("review view", view.selectedOptions[0].text);
  for (const { id, checked } of switches) sessionStorage.setItem(id, String(checked));
}

function recall() {
  const name = sessionStorage.getItem("review view");
  for (const option of view.options) if (option.text === name) option.selected = true;
  for (const box of switches) box.checked = sessionStorage.getItem(box.id) !== "false";
}

/**
 * @param {HTMLInputElement[]} among
 * @param {number} step
 */
function chooseNext(among, step) {
  const index = among.findIndex((choice) => choice.checked);
  among.at((index + step) % among.length)?.click();
}

/** @type {Record<string, () => void>} */
const keys = {
  arrowleft: () => chooseNext(choices, -1),
  arrowright: () => chooseNext(choices, 1),
  m: () =>
    chooseNext(
      choices.filter((choice) => !choice.dataset.spot),
      1,
    ),
  n: () => {
    view.selectedIndex = (view.selectedIndex + 1) % view.length;
    view.dispatchEvent(new Event("change", { bubbles: true }));
  },
  v: () => form.classList.add("bare"),
  "+": () => panes.viewport.zoom(1.5),
  "=": () => panes.viewport.zoom(1.5),
  "-": () => panes.viewport.zoom(1 / 1.5),
  0: () => panes.viewport.fit(),
};

/** @param {KeyboardEvent} event */
function enter(event) {
  if (event.target instanceof Element && event.target.matches("a, button, summary")) return;
  // Left alone, Enter in a comment would press the form's first button, which accepts.
  event.preventDefault();
  // A held key must not go on to accept the next sample unseen.
  const button = form.querySelector(pins.isOpen ? "#send" : "#accept");
  if (!event.repeat && button instanceof HTMLElement) button.click();
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.key === "Enter") return enter(event);
  if (pins.isOpen) {
    // No shortcut may throw away comments that are half written.
    event.stopPropagation();
    if (event.key === "Escape") pins.close();
    return;
  }
  const action = keys[event.key.toLowerCase()];
  if (!action || isTyping(event)) return;
  event.preventDefault();
  action();
}

document.addEventListener("keydown", press, { capture: true });
document.addEventListener("keyup", () => form.classList.remove("bare"));
form.addEventListener("change", ({ target }) => {
  if (target === view) view.blur();
  showChoice();
  panes.show(view.value);
  remember();
});
form.querySelector("#send-back")?.addEventListener("click", () => {
  const rater = chosen();
  if (rater) pins.open(rater);
});
find("#cancel", HTMLButtonElement).addEventListener("click", () => pins.close());

let sent = false;
form.addEventListener("submit", (event) => {
  // A second press would be refused as a decision on a sample that has changed.
  if (sent) event.preventDefault();
  sent ||= !event.submitter?.dataset.confirm;
});
window.addEventListener("pageshow", () => {
  sent = false;
  showChoice();
});

recall();
showChoice();
panes.show(view.value);
