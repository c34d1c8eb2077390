/** Line charts. A template asks for one with `<div class="chart" data-chart="JSON">`. */

import uPlot from "./vendor/uplot/uPlot.esm.js";

/**
 * @typedef {{label: string, x: number[], y: (number | null)[]}} Line
 * @typedef {{title?: string, x: string, y?: string, lines: Line[],
 *   xRange?: [number, number], yRange?: [number, number], height?: number}} Chart
 */

/** @type {Map<HTMLElement, uPlot>} */
const plots = new Map();
const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const plot = plots.get(/** @type {HTMLElement} */ (target));
    if (target.clientWidth) plot?.setSize({ width: target.clientWidth, height: plot.height });
  }
});

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const plot of plots.values()) plot.redraw(false);
});

/**
 * A design token as a canvas takes it. It is asked for at each drawing, as the theme may change.
 * @param {HTMLElement} element
 * @param {string} name
 */
function colour(element, name) {
  return () => {
    element.style.outlineColor = `var(--${name})`;
    return getComputedStyle(element).outlineColor;
  };
}

/**
 * uPlot wants one ascending x for all lines. Of points with the same x, the last is kept.
 * @param {Line[]} lines
 * @returns {uPlot.AlignedData}
 */
export function table(lines) {
  const xs = [...new Set(lines.flatMap((line) => line.x))].sort((a, b) => a - b);
  const columns = lines.map((line) => {
    const points = new Map(line.x.map((x, index) => [x, line.y[index]]));
    return xs.map((x) => points.get(x));
  });
  return [xs, ...columns];
}

/**
 * @param {HTMLElement} element
 * @param {Chart} chart
 */
export function draw(element, chart) {
  const grid = { stroke: colour(element, "line"), width: 1 };
  const font = `12px ${getComputedStyle(element).fontFamily}`;
  const axis = { stroke: colour(element, "muted"), grid, ticks: grid, font, labelFont: font };
  /** @type {uPlot.Series.Value} */
  const value = (_, number) => (number == null ? "" : `${+number.toPrecision(4)}`);
  /** @type {uPlot.Series[]} */
  const series = chart.lines.map(({ label, x }, index) => ({
    label,
    value,
    stroke: colour(element, `series-${(index % 6) + 1}`),
    width: 1.75,
    points: { show: x.length < 20 },
  }));
  const options = {
    title: chart.title,
    width: element.clientWidth,
    height: chart.height ?? 230,
    scales: { x: { time: false, range: chart.xRange }, y: { range: chart.yRange } },
    axes: [
      { ...axis, label: chart.x, labelSize: 16, size: 32 },
      { ...axis, label: chart.y, labelSize: 16 },
    ],
    series: [{ label: chart.x, value }, ...series],
  };
  const plot = new uPlot(options, table(chart.lines), element);
  plots.set(element, plot);
  resizer.observe(element);
  return plot;
}

/** Draw the charts that are new on the page, and let go of those that have left it. */
export function drawAll() {
  for (const [element, plot] of plots) {
    if (element.isConnected) continue;
    plot.destroy();
    resizer.unobserve(element);
    plots.delete(element);
  }
  for (const element of document.querySelectorAll("[data-chart]")) {
    if (element instanceof HTMLElement && !plots.has(element)) {
      draw(element, JSON.parse(element.dataset.chart ?? ""));
    }
  }
}
