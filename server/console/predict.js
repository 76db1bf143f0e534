// The form for one row's effect.

import { Problem } from "./api.js";
import { absolve, blame, errorOf, field, fill, form, h, named } from "./dom.js";
import { factorOf, figureOf, isYesNo, number, percent } from "./format.js";

/** @typedef {import("./api.js").Json} Json */

/** @type {Record<string, string>} */
const FLAGS = {
  unknown_category: "A category here never occurred in training.",
  out_of_range: "A number here is far outside the training range, and was scored at its edge.",
  unexpected_missing: "A column that is empty here had no gaps in training, and took its mean.",
};

/** It starts at the column's median or commonest value. @param {Json | undefined} column @param {number} index */
function inputFor(column, index) {
  /** @type {string[]} */
  const tops = (column?.top ?? []).map((/** @type {Json} */ top) => top.value);
  const median = column?.quantiles?.p50;
  const value =
    typeof median === "number" && !Number.isInteger(median) && Math.abs(median) < 1e3
      ? Number(median.toPrecision(3))
      : median;
  const choices =
    tops.length > 0
      ? h(
          "datalist",
          { id: `choices-${index}` },
          tops.map((top) => h("option", { value: top })),
        )
      : null;
  return {
    input: h("input", { value: value ?? tops[0], list: choices?.id, autocomplete: "off" }),
    choices,
  };
}

/** @param {Json} row @param {Json} model */
function answerOf(row, model) {
  const { estimate, interval } = figureOf({ ...row, estimate: row.cate }, factorOf(model));
  const show = isYesNo(model) ? percent : number;
  /** @type {string[]} */
  const flags = row.flags?.split(" ") ?? [];
  return [
    h(
      "p",
      { class: "answer" },
      "For rows like this, the effect is ",
      h("strong", {}, estimate),
      isYesNo(model) && " percentage points",
      row.ci_low !== null && ` (95% interval ${interval})`,
      ": ",
      named(model.outcome),
      ` is expected to be ${show(row.y0)} untreated and ${show(row.y1)} treated.`,
    ),
    flags.length > 0 &&
      h(
        "ul",
        { class: "warnings" },
        flags.map((flag) => h("li", {}, FLAGS[flag] ?? flag)),
      ),
  ];
}

/** @param {import("./view_model.js").Result} result @param {Json[]} profile The dataset's columns, if it still exists. */
export function predictionForm({ page, model, path, covariates }, profile) {
  const inputs = covariates.map((name, i) =>
    inputFor(
      profile.find((column) => column.name === name),
      i,
    ),
  );
  const answer = h("div", { "aria-live": "polite" });

  async function predict() {
    const row = Object.fromEntries(
      covariates.map((name, i) => [name, inputs[i].input.value.trim() || null]),
    );
    absolve(whole);
    try {
      fill(
        answer,
        answerOf((await page.call(`${path}/predict`, { body: { rows: [row] } })).data[0], model),
      );
    } catch (failure) {
      const step = failure instanceof Problem ? failure.pointer.split("/")[3] : undefined;
      const culprit =
        inputs[covariates.indexOf(step?.replaceAll("~1", "/").replaceAll("~0", "~") ?? "")];
      fill(answer, !culprit && errorOf(failure));
      if (culprit) blame(culprit.input, failure);
    }
  }

  const whole = form(
    predict,
    h(
      "div",
      { class: "fields narrow" },
      inputs.flatMap(({ input, choices }, i) => [field(covariates[i], input), choices]),
    ),
    h("button", {}, "Predict"),
    answer,
  );
  return h(
    "section",
    { class: "panel wide unprinted" },
    h("h2", {}, "Try one row"),
    h("p", { class: "muted" }, "Leave a box empty for a missing value."),
    whole,
  );
}
