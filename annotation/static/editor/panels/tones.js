/** The levels of the active pane's view, over its histogram. */

import { find } from "../../msod/page.js";
import { byId, say } from "../dom.js";
import { TOP } from "../levels.js";
import { layersOf } from "../pane.js";
import { ALL_CHANNELS } from "../pictures.js";
import { explain } from "../server.js";

const BINS = 120;

// The sliders and the histogram run on a square-root scale, which gives a dark frame most room.
const toSlider = (/** @type {number} */ value) => Math.sqrt(value / TOP);
const fromSlider = (/** @type {number} */ place) => Math.round(place ** 2 * TOP);

/** @param {Uint32Array} counts */
function histogramPath(counts) {
  const bins = new Array(BINS).fill(0);
  counts.forEach((count, value) => {
    if (count) bins[Math.min(Math.floor(toSlider(value) * BINS), BINS - 1)] += count;
  });
  const most = Math.max(...bins);
  const bars = bins.map((count, bin) => `V${1 - Math.sqrt(count / most)}H${(bin + 1) / BINS}`);
  return `M0 1${bars.join("")}V1Z`;
}

/** @param {import("../editor.js").Editor} editor */
export function showTones({ stage }) {
  const panel = find("#levels", HTMLDetailsElement);
  const channel = find("#channel", HTMLSelectElement);
  const [black, white, gamma] = ["black", "white", "gamma"].map((id) =>
    find(`#${id}`, HTMLInputElement),
  );
  const view = () => layersOf(stage.active.view)[0];
  const channels = () => (channel.value ? [Number(channel.value)] : ALL_CHANNELS);

  function showFigures() {
    const percent = (/** @type {HTMLInputElement} */ input) =>
      `${Number((100 * input.valueAsNumber ** 2).toPrecision(3))}%`;
    const figures = [percent(black), percent(white), gamma.valueAsNumber.toFixed(2)];
    for (const [index, output] of panel.querySelectorAll("output").entries())
      output.value = figures[index];
  }

  async function show() {
    const { pictures, automatic } = stage;
    byId("levels-of").textContent = stage.active.view === "blend" ? "RGB" : stage.active.title;
    if (!panel.open || !pictures) return;
    const shown = view();
    const planes = await pictures.planes(shown);
    const levels = await pictures.levels(shown, automatic);
    if (shown !== view() || pictures !== stage.pictures) return;
    channel.disabled = planes.channels === 1;
    if (channel.disabled) channel.value = "";
    const current = levels[channels()[0]];
    black.valueAsNumber = toSlider(current.black);
    white.valueAsNumber = toSlider(current.white);
    gamma.valueAsNumber = current.gamma;
    showFigures();
    const path = find("path", SVGPathElement, panel);
    path.setAttribute("d", histogramPath(planes.histogram(channels())));
  }

  async function adjust() {
    const { pictures, automatic } = stage;
    if (!pictures) return;
    const [adjusted, changed] = [view(), channels()];
    const [low, high] = [fromSlider(black.valueAsNumber), fromSlider(white.valueAsNumber)];
    const set = { black: low, white: Math.max(high, low + 1), gamma: gamma.valueAsNumber };
    showFigures();
    const before = await pictures.levels(adjusted, automatic);
    const after = before.map((levels, index) => (changed.includes(index) ? set : levels));
    pictures.chosen.set(adjusted, after);
    stage.reload();
  }

  /** @param {() => Promise<void>} action */
  const reporting = (action) => () => action().catch((error) => say(explain(error), "bad"));
  for (const slider of [black, white, gamma]) slider.addEventListener("input", reporting(adjust));
  channel.addEventListener("change", reporting(show));
  panel.addEventListener("toggle", reporting(show));
  stage.addEventListener("view", reporting(show));
  byId("reset-levels").addEventListener("click", () => {
    stage.pictures?.chosen.delete(view());
    stage.reload();
    reporting(show)();
  });
}
