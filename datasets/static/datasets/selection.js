/** Ticking samples in the grid: one, a range, the page, or all that match. */

import { find } from "../msod/page.js";

/** @type {HTMLInputElement | undefined} */
let anchor;

document.addEventListener("click", ({ target, shiftKey }) => {
  if (!(target instanceof HTMLInputElement) || target.form?.id !== "results") return;
  const form = target.form;
  const boxes = [...form.querySelectorAll("input")].filter((box) => box.name === "sample");
  const page = find("[data-select-page]", HTMLInputElement, form);
  const everything = find("[name=everything]", HTMLInputElement, form);

  let range = boxes;
  if (target.name === "sample") {
    const from = shiftKey && anchor?.isConnected ? anchor : target;
    const ends = [boxes.indexOf(from), boxes.indexOf(target)];
    range = boxes.slice(Math.min(...ends), Math.max(...ends) + 1);
    anchor = target;
  }
  for (const box of range) box.checked = target.checked;
  if (target !== everything) everything.checked = false;
  page.checked = boxes.every((box) => box.checked);

  const ticked = boxes.filter((box) => box.checked).length;
  const count = everything.checked ? Number(everything.dataset.count) : ticked;
  find("output", HTMLOutputElement, form).value = `${count.toLocaleString("en")} selected`;
  for (const button of form.querySelectorAll("button")) button.disabled = count === 0;
});
