// Two models side by side.

import { Problem } from "./api.js";
import { forest } from "./charts.js";
import { h, scrolling, warningsOf } from "./dom.js";
import { factorOf, methodName, moment, number, questionOf, sentenceOf, unitOf } from "./format.js";
import { addressOf, pathOf } from "./page.js";
import { namesOf, partsOf } from "./view_model.js";

/**
 * @typedef {import("./api.js").Json} Json
 * @typedef {import("./dom.js").Child} Child
 */

const QUESTION = "treatment treated_value treated_above outcome outcome_value outcome_above".split(
  " ",
);

/** @param {Json} model @returns {[string, Child | Child[]][]} */
const factsOf = (model) => [
  ["Result", sentenceOf(model)],
  ["Warnings", warningsOf(model.ate.warnings) || "none"],
  ["Method", `${methodName(model.ate.method)} (${model.ate.method})`],
  ["Dataset", model.dataset_id ?? "none"],
  ["Rows used", number(model.ate.rows_used)],
  ...partsOf(model).map(
    ([title, names]) =>
      /** @type {[string, Child[]]} */ ([title, names.length ? namesOf(names) : ["none"]]),
  ),
  ["Seed", model.seed],
];

/** @param {import("./page.js").Page} page */
export async function compareView(page) {
  if (!page.query.a || !page.query.b)
    throw new Problem(404, { detail: "Tick two in the list of models." });
  const models = await Promise.all(
    [page.query.a, page.query.b].map((id) => page.call(pathOf("models", id))),
  );
  const labels = models.map((model, i) => `${"AB"[i]}: ${model.name ?? questionOf(model)}`);
  const [first, second] = models.map(factsOf);
  const rows = first.map(([title, value], i) => {
    const cells = [h("td", {}, value), h("td", {}, second[i][1])];
    const differs = cells[0].textContent !== cells[1].textContent;
    return h(
      "tr",
      { class: differs ? "differs" : null },
      h("th", { scope: "row" }, title, differs && h("small", {}, "differs")),
      cells,
    );
  });
  const heads = models.map((model, i) =>
    h(
      "th",
      { scope: "col" },
      h("a", { href: addressOf(["models", model.id]) }, labels[i]),
      h("small", {}, moment(model.created_at)),
    ),
  );
  const lines = models.map((model, i) => ({ ...model.ate, label: labels[i] }));
  page.show(
    "Two models",
    QUESTION.every((key) => models[0][key] === models[1][key])
      ? forest(`Average effect (${unitOf(models[0])})`, lines, factorOf(models[0]))
      : h(
          "p",
          { class: "empty" },
          "These models answer different questions, so their effects share no axis.",
        ),
    scrolling(
      "The two models",
      h(
        "table",
        { class: "pair" },
        h("thead", {}, h("tr", {}, h("td"), heads)),
        h("tbody", {}, rows),
      ),
    ),
  );
}
