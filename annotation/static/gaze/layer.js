/** A sample's gaze over its pictures: a heat map, and scanpaths that play. */

import { find, request } from "../msod/page.js";

/** @typedef {[x: number, y: number, start: number, duration: number]} Fixation */
/**
 * @typedef {object} Gaze
 * @property {number[]} size
 * @property {number} sigma In pixels.
 * @property {number} degree Pixels to one degree.
 * @property {boolean} measured Whether `degree` comes from the screen's geometry.
 * @property {number | null} score
 * @property {{name: string, outlier: boolean, paths: Fixation[][]}[]} observers
 */

const COLOURS = ["#56b4e9", "#e69f00", "#00c896", "#f0e442", "#cc79a7", "#ff7043", "#ffffff"];
/** A fixation of this length has a radius of a third of a degree. */
const USUAL_MS = 250;

/** @type {(name: string, attributes: Record<string, string | number>) => SVGElement} */
function shape(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, `${value}`);
  return element;
}

/** Fires "shown" whenever gaze is on screen. */
export class GazeLayer extends EventTarget {
  #root = find("#gaze", HTMLElement);
  #heat = find("#gaze-heat", HTMLInputElement);
  #paths = find("#gaze-paths", HTMLInputElement);
  #observer = find("#gaze-observer", HTMLSelectElement);
  #sigma = find("#gaze-sigma", HTMLInputElement);
  #unit = find("#gaze-unit", HTMLSelectElement);
  #play = find("#gaze-play", HTMLButtonElement);
  #time = find("#gaze-time", HTMLInputElement);
  #status = find("#gaze-status", HTMLElement);
  #url = "";
  #frame = 0;
  /** @type {Gaze | undefined} */
  #gaze;

  /** @param {Element[]} worlds Each is laid out in the sample's pixels, and has `--zoom`. */
  constructor(worlds) {
    super();
    this.layers = worlds.map((world) => {
      const heat = Object.assign(new Image(), { className: "gaze-heat", alt: "", hidden: true });
      const paths = shape("svg", { class: "gaze-paths", "aria-hidden": "true" });
      world.append(heat, paths);
      return { heat, paths };
    });
    this.#unit.addEventListener("change", () => this.#convertSigma());
    this.#root.addEventListener("change", () => this.#draw());
    this.#time.addEventListener("input", () => {
      this.#stop();
      this.#paths.checked = true;
      this.#draw();
    });
    this.#play.addEventListener("click", () => (this.#frame ? this.#stop() : this.#start()));
  }

  /** @param {string} url Of the sample's gaze page, or "" if there is none to show. */
  async load(url) {
    this.#stop();
    [this.#url, this.#gaze] = [url, undefined];
    this.#root.hidden = !url;
    this.#draw();
    if (!url) return;
    /** @type {Gaze | undefined} */
    const gaze = await request(`${url}scanpaths`).catch(() => undefined);
    if (url !== this.#url) return;
    this.#gaze = gaze;
    if (gaze) this.#offer(gaze);
    else this.#status.textContent = "The gaze can't be loaded.";
    this.#draw();
  }

  /** @param {Gaze} gaze */
  #offer({ observers, sigma, degree, measured, score }) {
    const label = (/** @type {Gaze["observers"][0]} */ one) =>
      new Option(one.outlier ? `${one.name} (outlier)` : one.name, one.name);
    const everyone = new Option(`All observers (${observers.length})`, "");
    this.#observer.replaceChildren(everyone, ...observers.map(label));
    this.#showSigma(this.#unit.value === "degrees" ? sigma / degree : sigma);
    const fixations = observers.flatMap((one) => one.paths.flat());
    const end = fixations.reduce((last, [, , start, ms]) => Math.max(last, start + ms), 0);
    this.#time.max = `${Math.ceil(end / 10) * 10}`;
    this.#time.value = this.#time.max;
    const agreement = score === null ? "" : `Consistency ${score.toFixed(2)} NSS · `;
    this.#status.textContent = `${agreement}1° is ${degree.toFixed(1)} px${measured ? "" : " (assumed)"}`;
  }

  /** @param {number} sigma */
  #showSigma(sigma) {
    this.#sigma.valueAsNumber = Number(sigma.toPrecision(3));
  }

  #convertSigma() {
    const degree = this.#gaze?.degree ?? 1;
    const factor = this.#unit.value === "pixels" ? degree : 1 / degree;
    this.#showSigma(this.#sigma.valueAsNumber * factor);
  }

  #start() {
    const end = Number(this.#time.max);
    const began = performance.now() - (this.#time.valueAsNumber % end || 0);
    const step = () => {
      this.#time.valueAsNumber = performance.now() - began;
      this.#frame = requestAnimationFrame(step);
      if (this.#time.valueAsNumber >= end) this.#stop();
      this.#draw();
    };
    this.#paths.checked = true;
    this.#play.textContent = "Pause";
    step();
  }

  #stop() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    this.#play.textContent = "Play";
  }

  #draw() {
    const gaze = this.#gaze;
    this.#sigma.max = this.#unit.value === "degrees" ? "20" : "2000";
    const query = new URLSearchParams({ observer: this.#observer.value, unit: this.#unit.value });
    if (this.#sigma.value && this.#sigma.checkValidity()) query.set("sigma", this.#sigma.value);
    const source = gaze && this.#heat.checked ? `${this.#url}heat?${query}` : "";
    for (const { heat, paths } of this.layers) {
      heat.hidden = !source;
      // Left in place, the last sample's map would show until this one's arrives.
      if (!source) heat.removeAttribute("src");
      else if (heat.getAttribute("src") !== source) heat.src = source;
      if (gaze) paths.setAttribute("viewBox", `0 0 ${gaze.size.join(" ")}`);
      paths.replaceChildren(...(gaze && this.#paths.checked ? this.#scanpaths(gaze) : []));
    }
    const seconds = (this.#time.valueAsNumber / 1000).toFixed(1);
    find("output", HTMLOutputElement, this.#root).value = `${seconds} s`;
    if (gaze && (source || this.#paths.checked)) this.dispatchEvent(new Event("shown"));
  }

  /**
   * As far as the time slider. A circle's area grows with the fixation's duration so far.
   * @param {Gaze} gaze
   */
  #scanpaths({ observers, degree }) {
    const [now, chosen] = [this.#time.valueAsNumber, this.#observer.value];
    return observers.flatMap(({ name, paths }, index) => {
      if (chosen && name !== chosen) return [];
      return paths.map((path) => {
        const begun = path.filter(([, , start]) => start <= now);
        const group = shape("g", { color: COLOURS[index % COLOURS.length] });
        group.append(shape("polyline", { points: begun.map(([x, y]) => `${x},${y}`).join(" ") }));
        begun.forEach(([x, y, start, ms], order) => {
          const r = (degree / 3) * Math.sqrt(Math.min(ms, now - start) / USUAL_MS);
          group.append(shape("circle", { cx: x, cy: y, r, class: now < start + ms ? "now" : "" }));
          if (chosen) group.appendChild(shape("text", { x, y })).textContent = `${order + 1}`;
        });
        return group;
      });
    });
  }
}
