/** Small behaviours that templates ask for with `data-` attributes. */

import { find, isTyping } from "./page.js";

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof Element)
    target.closest("[data-autosubmit]")?.closest("form")?.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.dataset.copy) return;
  const input = find(target.dataset.copy, HTMLInputElement);
  input.select();
  // The clipboard API is absent on a lab's plain-HTTP address, where this still works.
  if (document.execCommand("copy")) target.textContent = "Copied";
});

document.addEventListener("keydown", (event) => {
  if (isTyping(event)) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  control.click();
});

/** The content security policy allows no `style` attribute, so sizes come as data. */
function applyShares() {
  for (const element of document.querySelectorAll("[data-share]"))
    if (element instanceof HTMLElement)
      element.style.setProperty("--share", element.dataset.share ?? "0");
}

/** Only what has the focus scrolls from the keyboard. */
function letKeysScroll() {
  for (const element of document.querySelectorAll(".scroll")) {
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = element;
    if (scrollWidth > clientWidth || scrollHeight > clientHeight)
      element.setAttribute("tabindex", "0");
  }
}
addEventListener("resize", letKeysScroll);

/** Charts load their library only on pages that have one. */
async function drawCharts() {
  if (document.querySelector("[data-chart]")) (await import("./charts.js")).drawAll();
}

for (const prepare of [applyShares, letKeysScroll, drawCharts]) {
  document.addEventListener("htmx:afterSwap", prepare);
  prepare();
}
