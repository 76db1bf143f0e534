// The panels on how far to trust a result.

import { dots, forest, plot } from "./charts.js";
import { folded, h, table } from "./dom.js";
import {
  factorOf,
  figureColumns,
  figureOf,
  fixed,
  methodName,
  number,
  percent,
  unitOf,
} from "./format.js";
import { panel } from "./panel.js";

/**
 * @typedef {import("./api.js").Json} Json
 * @typedef {import("./view_model.js").Result} Result
 */

const [MOST_BALANCES, MOST_BENCHMARKS] = [12, 5];
/** In standard deviations. */
const NOTABLE_DIFFERENCE = 0.1;

/** @param {Result} result */
export const crossChecksPanel = ({ model }) =>
  panel({
    title: "Beside other methods",
    about: "The gaps show how much of the answer rests on each assumption.",
    async draw() {
      const { ate } = model;
      const lines = [
        { ...ate, label: "This result" },
        ...ate.cross_checks.map((/** @type {Json} */ check) => ({
          ...check,
          isMinor: true,
          label:
            check.method === "dlrce-exact" ? "Rejected latent model" : methodName(check.method),
        })),
      ];
      return [
        forest(`Average effect (${unitOf(model)})`, lines, factorOf(model)),
        table(
          "Cross-checks",
          [
            { title: "Method", cell: (line) => line.label },
            ...figureColumns("Effect", factorOf(model)),
          ],
          lines,
        ),
      ];
    },
  });

/** @param {Result} result */
export const overlapPanel = ({ get }) =>
  panel({
    title: "Overlap",
    about: "An effect can be measured only where both arms have rows.",
    async draw() {
      const [
        bins,
        {
          data: [summary],
        },
      ] = await Promise.all([get("overlap"), get("diagnostics")]);
      const arm = (/** @type {string} */ label, /** @type {string} */ colour) => ({
        label,
        colour,
        points: bins.data.map((/** @type {Json} */ bin) => ({
          x: 50 * (bin.propensity_from + bin.propensity_to),
          y: 100 * bin[`share_of_${label.toLowerCase()}`],
        })),
      });
      return [
        h(
          "p",
          {},
          `${percent(summary.share_without_counterpart)} of rows have no counterpart in the other arm. `,
          `After weighting, the ${number(summary.rows_treated)} treated rows count as ${fixed(summary.effective_rows_treated, 0)}, `,
          `and the ${number(summary.rows_untreated)} untreated ones as ${fixed(summary.effective_rows_untreated, 0)}.`,
        ),
        plot(
          "bar",
          { x: "Chance of treatment (%)", y: "Share of the arm (%)", range: { min: 0, max: 100 } },
          [arm("Untreated", "second"), arm("Treated", "accent")],
        ),
      ];
    },
  });

/** @param {Result} result */
export const balancePanel = ({ get }) =>
  panel({
    title: "Balance",
    about: "Weighting should bring the arms' differences close to 0.",
    async draw() {
      const worst = (/** @type {Json} */ row) =>
        Math.max(Math.abs(row.difference_before), Math.abs(row.difference_after));
      /** @type {Json[]} */
      const rows = (await get("balance")).data.sort(
        (/** @type {Json} */ a, /** @type {Json} */ b) => worst(b) - worst(a),
      );
      if (rows.length === 0) return [h("p", {}, "The model has no covariates to balance.")];
      const nameOf = (/** @type {Json} */ row) =>
        row.column + (row.value === null ? "" : `: ${row.value}`);
      const shown = rows.slice(0, MOST_BALANCES);
      const left = rows.filter((row) => Math.abs(row.difference_after) > NOTABLE_DIFFERENCE).length;
      return [
        h(
          "p",
          {},
          `After weighting, ${left || "none"} of ${number(rows.length)} differ${left === 1 ? "s" : ""} by more than ${NOTABLE_DIFFERENCE} standard deviations.`,
          shown.length < rows.length && ` The chart has the ${shown.length} largest.`,
        ),
        dots("Treated less untreated (standard deviations)", shown.map(nameOf), [
          ["After weighting", "accent", shown.map((row) => row.difference_after)],
          ["Before", "second", shown.map((row) => row.difference_before)],
        ]),
        folded(
          "The figures",
          table(
            "Balance",
            [
              { title: "Column", cell: nameOf },
              { title: "Before", isNumber: true, cell: (row) => fixed(row.difference_before, 2) },
              { title: "After", isNumber: true, cell: (row) => fixed(row.difference_after, 2) },
            ],
            rows,
          ),
        ),
      ];
    },
  });

/** @param {Json} limits The row of /sensitivity. */
function robustnessOf(limits) {
  const toErase = `A further hidden confounder would have to explain ${percent(limits.robustness_value)} of what is unexplained, in both the treatment and the outcome, to erase the effect`;
  const toBlur =
    limits.robustness_value_ci > 0
      ? `, and ${percent(limits.robustness_value_ci)} to bring the interval to 0.`
      : ". The interval holds 0 already.";
  const eValue =
    limits.e_value === null
      ? ""
      : ` The E-value is ${number(limits.e_value)} (${number(limits.e_value_ci)} for the interval).`;
  return toErase + toBlur + eValue;
}

/** @param {Result} result */
export const sensitivityPanel = ({ model, get }) =>
  panel({
    title: "What would overturn it",
    async draw() {
      const [limits, benchmarks] = await Promise.all([get("sensitivity"), get("benchmarks")]);
      const rows = benchmarks.data
        .filter((/** @type {Json} */ row) => row.note !== "screened_out")
        .slice(0, MOST_BENCHMARKS);
      const intervalOf = (/** @type {Json} */ row) =>
        row.note
          ? "unbounded"
          : figureOf({ ...row, estimate: model.ate.estimate }, factorOf(model)).interval;
      return [
        h("p", {}, robustnessOf(limits.data[0])),
        rows.length > 0 &&
          h(
            "p",
            { class: "muted" },
            "For scale: what the strongest covariates explain, and what one more like each could do.",
          ),
        rows.length > 0 &&
          table(
            "Benchmarks",
            [
              { title: "Like", cell: (row) => row.column },
              { title: "Effect could be", isNumber: true, cell: intervalOf },
              { title: "Of outcome", isNumber: true, cell: (row) => percent(row.outcome_share) },
              {
                title: "Of treatment",
                isNumber: true,
                cell: (row) => percent(row.treatment_share),
              },
            ],
            rows,
          ),
      ];
    },
  });
