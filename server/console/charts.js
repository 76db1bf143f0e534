// The charts, drawn by Chart.js in the page's colours.

import { h } from "./dom.js";
import { number } from "./format.js";

/**
 * @typedef {import("./api.js").Json} Json
 * @typedef {(name: string) => string} Palette
 * @typedef {{label: string, estimate: number | null, ci_low: number | null, ci_high: number | null, isMinor?: boolean}} Line
 * @typedef {{label: string, colour: string, points: {x: number, y: number}[], style?: Json}} Series
 */

/** @type {typeof import("chart.js").Chart} */
const Chart = /** @type {any} */ (window).Chart;
const LONGEST_LABEL = 26;

/** How to draw each canvas. @type {Map<HTMLCanvasElement, () => void>} */
const drawers = new Map();

function dropRemoved() {
  for (const canvas of drawers.keys()) {
    if (!canvas.isConnected) {
      Chart.getChart(canvas)?.destroy();
      drawers.delete(canvas);
    }
  }
}

/** @param {boolean} isPrinting */
function drawAll(isPrinting) {
  document.documentElement.classList.toggle("printing", isPrinting);
  dropRemoved();
  drawers.forEach((draw) => draw());
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawAll(false));
addEventListener("beforeprint", () => drawAll(true));
addEventListener("afterprint", () => drawAll(false));

/** @param {string} label For those who cannot see it. @param {number} height In lines. @param {(colour: Palette) => Json} describe */
function chart(label, height, describe) {
  const canvas = h("canvas", { role: "img", "aria-label": label });
  const frame = h("div", { class: "chart" }, canvas);
  frame.style.height = `${height}rem`;
  const draw = () => {
    const style = getComputedStyle(document.documentElement);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    Chart.defaults.color = colour("muted");
    Chart.defaults.font.family = style.fontFamily;
    const { type, data, options } = describe(colour);
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, {
      type,
      data,
      options: { animation: false, maintainAspectRatio: false, ...options },
    });
  };
  // Once the caller has put it on the page, where it has a size.
  setTimeout(() => {
    drawers.set(canvas, draw);
    dropRemoved();
    if (canvas.isConnected) draw();
  });
  return frame;
}

/** An axis of numbers, on which 0 stands out. @param {Palette} colour @param {string} title @param {Json} more */
const axis = (colour, title, more = {}) => ({
  type: "linear",
  title: { display: true, text: title.length > 60 ? `${title.slice(0, 59)}…` : title },
  ticks: { callback: number, maxTicksLimit: 8, maxRotation: 0 },
  grid: {
    drawBorder: false,
    color: (/** @type {Json} */ at) => colour(at.tick?.value === 0 ? "muted" : "grid"),
  },
  ...more,
});

/** The axis of a chart with a row for each label. @param {string[]} labels */
const rowsAxis = (labels) => ({
  offset: true,
  grid: { display: false, drawBorder: false },
  ticks: {
    autoSkip: false,
    callback: (/** @type {number} */ i) =>
      labels[i].length > LONGEST_LABEL ? `${labels[i].slice(0, LONGEST_LABEL - 1)}…` : labels[i],
  },
});

const LEGEND = {
  position: "bottom",
  labels: { boxWidth: 12, filter: (/** @type {Json} */ item) => item.text },
};

/** Estimates with their intervals, one to a row. @param {string} title @param {Line[]} lines @param {number} factor */
export function forest(title, lines, factor) {
  const labels = lines.map((line) => line.label);
  const scaled = (/** @type {number | null} */ value) => (value === null ? null : factor * value);
  return chart(`${title}. The table has the figures.`, 4 + 1.9 * lines.length, (colour) => {
    const backgroundColor = lines.map((line) => colour(line.isMinor ? "muted" : "accent"));
    const points = {
      type: "line",
      showLine: false,
      pointRadius: 5,
      borderWidth: 0,
      backgroundColor,
    };
    const label = (/** @type {Json} */ item) => [item.raw].flat().map(number).join(" to ");
    return {
      type: "bar",
      data: {
        labels,
        datasets: [
          { ...points, data: lines.map((line) => scaled(line.estimate)) },
          {
            barThickness: 3,
            backgroundColor,
            data: lines.map((line) =>
              line.ci_low === null ? null : [line.ci_low, line.ci_high].map(scaled),
            ),
          },
        ],
      },
      options: {
        indexAxis: "y",
        interaction: { mode: "index", axis: "y", intersect: false },
        plugins: {
          legend: { display: false },
          tooltip: { displayColors: false, callbacks: { label } },
        },
        scales: { x: axis(colour, title, { beginAtZero: true, grace: "5%" }), y: rowsAxis(labels) },
      },
    };
  });
}

/** Two values to a row. @param {string} title @param {string[]} labels @param {[string, string, number[]][]} series Labels, colours and values. */
export const dots = (title, labels, series) =>
  chart(`${title}. The table has the figures.`, 6 + 1.4 * labels.length, (colour) => ({
    type: "line",
    data: {
      labels,
      datasets: series.map(([label, name, data], i) => ({
        label,
        data,
        showLine: false,
        pointRadius: 5,
        borderWidth: 0,
        pointStyle: i ? "rectRot" : "circle",
        backgroundColor: colour(name),
      })),
    },
    options: {
      indexAxis: "y",
      plugins: { legend: { ...LEGEND, labels: { usePointStyle: true, boxHeight: 7 } } },
      scales: {
        x: axis(colour, title, { suggestedMin: -0.2, suggestedMax: 0.2 }),
        y: rowsAxis(labels),
      },
    },
  }));

/** Bars or lines over an axis of numbers. @param {"bar" | "line"} type @param {{x: string, y: string, range?: Json}} axes @param {Series[]} series */
export const plot = (type, axes, series) =>
  chart(`${axes.y} by ${axes.x}`, 17, (colour) => ({
    type,
    data: {
      datasets: series.map(({ label, colour: name, points, style }) => ({
        label,
        data: points,
        borderColor: colour(name),
        backgroundColor: colour(name),
        ...(type === "bar"
          ? { barPercentage: 0.94, categoryPercentage: 1 }
          : { pointRadius: points.length > 1 ? 0 : 3, borderWidth: 2 }),
        ...style,
      })),
    },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      plugins: { legend: { ...LEGEND, display: series.length > 1 } },
      scales: {
        x: axis(colour, axes.x, { offset: false, grid: { display: false }, ...axes.range }),
        y: axis(colour, axes.y),
      },
    },
  }));
