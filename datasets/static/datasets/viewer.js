/** The sample page: linked views, a band slider, and the spectrum under the pointer. */

import { find, request } from "../msod/page.js";
import { Stage } from "./stage.js";

const root = find("#viewer", HTMLElement);
/** @type {{size: number[], pictures: string, spectrum: string, labels: string[],
 *   wavelengths: number[] | null}} */
const state = JSON.parse(root.dataset.state ?? "");
const picture = find("#view", HTMLImageElement);
const buttons = [...root.querySelectorAll("button")].filter((one) => "view" in one.dataset);
const stage = new Stage(
  [...root.querySelectorAll(".stage")].filter((element) => element instanceof HTMLElement),
  state.size,
);

/**
 * Runs one call at a time and, of those asked for meanwhile, only the last.
 * @template T
 * @param {(value: T) => Promise<void>} work
 * @returns {(value: T) => Promise<void>}
 */
function latestOnly(work) {
  /** @type {T[]} */
  let waiting = [];
  let busy = false;
  return async (value) => {
    waiting = [value];
    if (busy) return;
    busy = true;
    try {
      while (waiting.length) await work(/** @type {T} */ (waiting.pop()));
    } finally {
      busy = false;
    }
  };
}

stage.onMove = () => {
  if (stage.viewport.sizeQuery) return;
  for (const image of stage.worlds.flatMap((world) => [...world.querySelectorAll("img")]))
    if (image.src.includes("?side=")) image.src = image.src.split("?")[0];
};

const show = latestOnly(async (/** @type {{key: string, label: string}} */ { key, label }) => {
  const name = find("#view-name", HTMLOutputElement);
  for (const button of buttons) button.ariaPressed = `${button.dataset.view === key}`;
  picture.src = state.pictures + key + stage.viewport.sizeQuery;
  name.value = `${label}…`;
  // Decoding also fails when a zoom has asked for the full size meanwhile.
  await picture.decode().catch(() => {});
  name.value = picture.complete && !picture.naturalWidth ? `${label} can't be shown` : label;
});

for (const button of buttons) {
  const key = button.dataset.view ?? "";
  button.addEventListener("click", () => show({ key, label: button.textContent }));
}
buttons[0]?.click();

function offerBands() {
  const slider = find("#band", HTMLInputElement);
  const showBand = () => {
    slider.ariaValueText = state.labels[slider.valueAsNumber];
    show({ key: `band-${slider.value}`, label: slider.ariaValueText });
  };
  slider.addEventListener("input", showBand);
  slider.addEventListener("pointerdown", showBand);
  const channels = [...root.querySelectorAll("input")].filter((one) => "channel" in one.dataset);
  for (const channel of channels) {
    channel.addEventListener("input", () => {
      if (!channels.every((one) => one.value && one.checkValidity())) return;
      const bands = channels.map((one) => one.valueAsNumber);
      const key = `bands-${bands.map((band) => band - 1).join("-")}`;
      show({ key, label: `Bands ${bands.join(", ")}` });
    });
  }
}

async function plotSpectra() {
  const { draw, table } = await import("../msod/charts.js");
  const x = state.wavelengths ?? state.labels.map((_, index) => index + 1);
  const lines = ["Under the pointer", "Kept"].map((label) => ({ label, x, y: x.map(() => null) }));
  const chart = { x: state.wavelengths ? "Wavelength, nm" : "Band", lines, height: 190 };
  const element = find("#spectrum", HTMLElement);
  const plot = draw(element, chart);
  /** @param {number} line */
  const probe = (line) =>
    latestOnly(async (/** @type {import("./stage.js").Point} */ point) => {
      const [column, row] = point.map(Math.round);
      lines[line].y = (await request(`${state.spectrum}?row=${row}&column=${column}`)).values;
      plot.setData(table(lines));
      element.dataset.at = `${column},${row}`;
    });
  const keep = probe(1);
  stage.onHover = probe(0);
  stage.onPick = (point) => {
    stage.mark([point]);
    keep(point);
  };
  stage.onHover([(state.size[0] - 1) / 2, (state.size[1] - 1) / 2]);
}

if (root.querySelector("#spectrum")) {
  offerBands();
  plotSpectra();
}
