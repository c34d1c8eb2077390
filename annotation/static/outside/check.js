/** Ticks or clears every class at once. */

import { find } from "../msod/page.js";

const all = find("#all-classes", HTMLInputElement);
const boxes = [...document.getElementsByName("classes")].filter(
  (box) => box instanceof HTMLInputElement,
);

function reflect() {
  all.checked = boxes.every((box) => box.checked);
  all.indeterminate = !all.checked && boxes.some((box) => box.checked);
}

all.addEventListener("change", () => {
  for (const box of boxes) box.checked = all.checked;
});
for (const box of boxes) box.addEventListener("change", reflect);
reflect();
