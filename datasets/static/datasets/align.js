/** Judging an alignment by flicker or checkerboard, and setting one by point pairs. */

import { find, request } from "../msod/page.js";
import { Stage } from "./stage.js";

/**
 * @typedef {number[][]} Matrix Takes the sample's x, y to the band's.
 * @typedef {import("./stage.js").Point} Point
 * @typedef {{band: number, label: string, url: string, size: number[], captured: Matrix,
 *   stored: Matrix | null, proposed: Matrix | null, points?: Matrix,
 *   fixed?: Point[], moving?: Point[]}} Band
 */

const form = find("#aligner", HTMLFormElement);
/** @type {{size: number[], bands: Band[]}} */
const { size, bands } = JSON.parse(form.dataset.state ?? "");
const chooser = find("#band", HTMLSelectElement);
const hint = find("#hint", HTMLOutputElement);
const warped = find("#warped", HTMLImageElement);
new Stage([find("#compare", HTMLElement)], size);
const fixedStage = new Stage([find("#fixed", HTMLElement)], size);
const movingStage = new Stage([find("#moving", HTMLElement)], bands[0].size);

const current = () => bands[chooser.selectedIndex];
const source = () => /** @type {RadioNodeList} */ (form.elements.namedItem("source"));

/**
 * The transform that the chosen source gives a band. Null is as captured.
 * @param {Band} band
 */
function matrixOf(band) {
  if (source().value === "captured") return null;
  if (source().value === "stored") return band.stored;
  return (source().value === "points" && band.points) || band.proposed || band.stored;
}

/**
 * CSS moves the band onto the sample, which is the inverse, and counts from pixel corners.
 * @param {Matrix} matrix
 */
function cssTransform([[a, b, c], [d, e, f], [g, h, i]]) {
  const inverse = new DOMMatrix([a, d, 0, g, b, e, 0, h, 0, 0, 1, 0, c, f, 0, i]).inverse();
  return new DOMMatrix().translate(0.5, 0.5).multiply(inverse).translate(-0.5, -0.5).toString();
}

function refresh() {
  const band = current();
  warped.src = find("img", HTMLImageElement, movingStage.worlds[0]).src = band.url;
  warped.style.width = `${band.size[0]}px`;
  warped.style.height = `${band.size[1]}px`;
  warped.style.transform = cssTransform(matrixOf(band) ?? band.captured);
  find("#pointing", HTMLElement).hidden = source().value !== "points";
  fixedStage.mark(band.fixed ?? []);
  movingStage.mark(band.moving ?? []);
  const matrices = Object.fromEntries(bands.map((one) => [one.band, matrixOf(one)]));
  find("[name=matrices]", HTMLInputElement).value = JSON.stringify(matrices);
}

/** @param {Band} band */
async function fitPoints(band) {
  const { fixed = [], moving = [] } = band;
  const pairs = Math.min(fixed.length, moving.length);
  const asked = { band: band.band, fixed: fixed.slice(0, pairs), moving: moving.slice(0, pairs) };
  hint.value = fixed.length === moving.length ? "" : "Now click the same spot in the other view.";
  refresh();
  try {
    band.points = pairs ? (await request(form.dataset.fit ?? "", asked)).matrix : undefined;
  } catch (error) {
    hint.value = /** @type {Error} */ (error).message;
  }
  refresh();
}

/**
 * A second click in one view moves its point, until the other view has its partner.
 * @param {"fixed" | "moving"} side
 * @param {Point} point
 */
function addPoint(side, point) {
  const band = current();
  const pairs = Math.min(band.fixed?.length ?? 0, band.moving?.length ?? 0);
  band[side] = [...(band[side] ?? []).slice(0, pairs), point];
  fitPoints(band);
}

fixedStage.onPick = (point) => addPoint("fixed", point);
movingStage.onPick = (point) => addPoint("moving", point);
find("#remove-point", HTMLButtonElement).addEventListener("click", () => {
  const band = current();
  const keep = Math.max(band.fixed?.length ?? 0, band.moving?.length ?? 0, 1) - 1;
  band.fixed = band.fixed?.slice(0, keep);
  band.moving = band.moving?.slice(0, keep);
  fitPoints(band);
});
form.addEventListener("change", refresh);
refresh();
