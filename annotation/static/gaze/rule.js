/** The threshold slider. The server has ranked the objects, so keeping some needs no request. */

import { find } from "../msod/page.js";

const slider = find("#percent", HTMLInputElement);
const table = find("#objects", HTMLTableElement);
const rows = [...table.tBodies[0].rows];
const total = Number(table.dataset.total);
const outlines = [...document.querySelectorAll("#viewer .world")].map((world) => {
  const copy = document.importNode(find("#outlines", HTMLTemplateElement).content, true);
  return [...world.appendChild(find("svg", SVGSVGElement, copy)).children];
});

/** @type {(index: number, name: string, on: boolean) => void} */
function mark(index, name, on) {
  for (const list of [rows, ...outlines]) list[index].classList.toggle(name, on);
}

function show() {
  let [held, count] = [0, 0];
  rows.forEach((row, index) => {
    // As `Ranking.kept`: one more is needed until the list exceeds the threshold.
    const kept = held * 100 <= slider.valueAsNumber * total;
    if (kept) [held, count] = [held + Number(row.dataset.dwell), count + 1];
    mark(index, "kept", kept);
  });
  find("#threshold", HTMLOutputElement).value = `${slider.value}%`;
  find("#candidates [name=percent]", HTMLInputElement).value = slider.value;
  const share = ((100 * held) / total).toFixed(1);
  find("#kept", HTMLElement).textContent =
    `Keeps ${count} of ${rows.length}, with ${share}% of the time on objects.`;
}

rows.forEach((row, index) => {
  row.addEventListener("pointerenter", () => mark(index, "lit", true));
  row.addEventListener("pointerleave", () => mark(index, "lit", false));
});
slider.addEventListener("input", show);
show();
