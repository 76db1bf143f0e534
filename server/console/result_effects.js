// The panels on how the effect varies, and whom to treat.

import { withQuery } from "./api.js";
import { forest, plot } from "./charts.js";
import { field, folded, h, select, table, warningsOf } from "./dom.js";
import {
  counted,
  factorOf,
  figureColumns,
  figureOf,
  isYesNo,
  number,
  percent,
  unitOf,
} from "./format.js";
import { panel } from "./panel.js";

/**
 * @typedef {import("./api.js").Json} Json
 * @typedef {import("./view_model.js").Result} Result
 */

const MOST_PLOTTED = 30;
/** @type {Record<string, string>} */
const NOTES = {
  one_arm_only: "all treated, or all untreated",
  too_few_rows: "too few rows in one arm",
  too_few_clusters: "too few clusters",
  poor_overlap: "poor overlap",
};

/** @param {Json[]} rows @param {string} key */
const total = (rows, key) => rows.reduce((sum, row) => sum + row[key], 0);

/** The warnings of a table that the model does not have itself. @param {Json} report */
const ownWarnings = (report) =>
  warningsOf(report.warnings.filter((/** @type {Json} */ w) => w.code === "column_not_adjusted"));

/** @param {Result} result */
export const spreadPanel = ({ model, get }) =>
  panel({
    title: "Effects row by row",
    async draw() {
      const { data: bins } = await get("cate/histogram");
      const factor = factorOf(model);
      const rows = total(bins, "rows");
      const [low, high] = [factor * bins[0].cate_from, factor * bins.at(-1).cate_to];
      if (bins.length === 1) {
        return [
          h(
            "p",
            {},
            `The model found no variation that it could trust, so each of the ${counted(rows, "row")} gets the same effect, ${number(low)}.`,
          ),
        ];
      }
      const [above, below] = ["rows_above_zero", "rows_below_zero"].map((key) =>
        percent(total(bins, key) / rows),
      );
      const points = bins.map((/** @type {Json} */ bin) => ({
        x: (factor * (bin.cate_from + bin.cate_to)) / 2,
        y: bin.rows,
      }));
      return [
        h(
          "p",
          {},
          `The predicted effects run from ${number(low)} to ${number(high)}.`,
          bins[0].rows_above_zero !== null &&
            ` The interval is wholly above 0 for ${above} of rows, and below it for ${below}.`,
        ),
        plot("bar", { x: `Effect (${unitOf(model)})`, y: "Rows" }, [
          { label: "Rows", colour: "accent", points },
        ]),
      ];
    },
  });

/** @param {Json} group */
function groupName(group) {
  if (group.low === null || group.low === group.high) return group.group;
  const ends = [number(group.low), number(group.high)];
  return ends[0] === ends[1] ? group.group : ends.join(" to ");
}

/** @param {Result} result @param {string[]} columns Those to offer, the most important first. */
export function subgroupsPanel({ page, model, get }, columns) {
  const by = select(
    columns.map((name) => [name, name]),
    page.query.by,
  );
  by.addEventListener("change", () => page.remember({ by: by.value }));
  return panel({
    title: "Who benefits",
    about: "The effect within each group. The columns that matter most come first.",
    fields: [field("Group by", by)],
    async draw() {
      const report = await get(withQuery("subgroups", { by: by.value }));
      const lines = report.data.map((/** @type {Json} */ group) => ({
        ...group,
        label: groupName(group),
      }));
      const noted = lines.some((/** @type {Json} */ line) => line.note);
      return [
        ownWarnings(report),
        lines.length <= MOST_PLOTTED && forest(`Effect (${unitOf(model)})`, lines, factorOf(model)),
        table(
          "Subgroups",
          [
            { title: by.value, cell: (line) => line.label },
            { title: "Rows", isNumber: true, cell: (line) => number(line.rows) },
            ...figureColumns("Effect", factorOf(model)),
            ...(noted
              ? [{ title: "Note", cell: (/** @type {Json} */ line) => NOTES[line.note] }]
              : []),
          ],
          lines,
        ),
      ];
    },
  });
}

/** @param {Json} test A row of /rate. */
function verdictOn(test) {
  if (test.note) return "The model predicts the same effect for every row, so it cannot rank them.";
  const p = test.p_value < 0.001 ? "p < 0.001" : `p = ${number(test.p_value)}`;
  return test.p_value < 0.05
    ? `The variation is real: the ranking beats chance on rows that it did not see (${p}).`
    : `On rows that it did not see, the ranking is not clearly better than chance (${p}). Treat differences between rows with care.`;
}

/** @param {Result} result */
function qiniPanel({ page, model, get }) {
  return panel({
    title: "Is the variation real?",
    async draw() {
      const query = { better: page.query.better };
      const [curve, rate] = await Promise.all(
        ["qini", "rate"].map((name) => get(withQuery(name, query))),
      );
      const test = rate.data.find((/** @type {Json} */ row) => row.curve === "qini");
      const factor = factorOf(model);
      const pointsOf = (/** @type {string} */ key) => [
        { x: 0, y: 0 },
        ...curve.data.map((/** @type {Json} */ point) => ({
          x: 100 * point.share,
          y: factor * point[key],
        })),
      ];
      const figures = curve.data.map((/** @type {Json} */ p) => ({
        ...p,
        estimate: p.qini,
        ci_low: p.qini_ci_low,
        ci_high: p.qini_ci_high,
      }));
      const aim = page.query.better === "lower" ? "Fall" : "Rise";
      return [
        h("p", {}, verdictOn(test)),
        !test.note &&
          plot(
            "line",
            { x: "Share of rows treated (%)", y: `${aim} for each row (${unitOf(model)})` },
            [
              { label: "Best first (Qini curve)", colour: "accent", points: pointsOf("qini") },
              {
                label: "At random",
                colour: "muted",
                points: pointsOf("random"),
                style: { borderWidth: 1 },
              },
              {
                label: "",
                colour: "band",
                points: pointsOf("qini_ci_low"),
                style: { borderWidth: 0 },
              },
              {
                label: "95% interval",
                colour: "band",
                points: pointsOf("qini_ci_high"),
                style: { borderWidth: 0, fill: "-1" },
              },
            ],
          ),
        !test.note &&
          folded(
            "The figures",
            table(
              "Qini curve",
              [
                { title: "Treated", cell: (point) => percent(point.share) },
                ...figureColumns("Best first", factor),
                {
                  title: "At random",
                  isNumber: true,
                  cell: (point) => number(factor * point.random),
                },
              ],
              figures,
            ),
          ),
      ];
    },
  });
}

/** @param {Json[]} values The rows of /policy/value. @param {number} factor */
function worthOf(values, factor) {
  const [overNone, overAll] = values;
  if (overNone.ci_low > 0 && overAll.ci_low > 0) {
    const [all, none] = [overAll, overNone].map((row) => figureOf(row, factor).estimate);
    return `On rows that they did not see, such rules gain ${all} for each row over treating everyone, and ${none} over treating no one.`;
  }
  const simple = values[2].estimate > 0 ? "treating everyone" : "treating no one";
  return `On rows that they did not see, no such rules did clearly better than ${simple}.`;
}

/** The Qini curve and the policy, which share the direction that counts as better. @param {Result} result */
export function targetingPanels(result) {
  const { page, model, get } = result;
  const factor = factorOf(model);
  const cost = h("input", { type: "number", step: "any", value: page.query.cost ?? 0 });
  const better = select(
    [
      ["higher", "Higher"],
      ["lower", "Lower"],
    ],
    page.query.better,
  );
  let qini = qiniPanel(result);
  cost.addEventListener("change", () => page.remember({ cost: cost.value }));
  better.addEventListener("change", () => {
    page.remember({ better: better.value });
    qini.replaceWith((qini = qiniPanel(result)));
  });
  const policy = panel({
    title: "Whom to treat",
    about: "The rules of a shallow tree, which treats the rows whose benefit exceeds the cost.",
    fields: [
      field(`Cost of a treatment (${unitOf(model)})`, cost),
      field(isYesNo(model) ? "The better chance is" : "The better outcome is", better),
    ],
    async draw() {
      const query = { cost: Number(cost.value) / factor, better: better.value };
      const [rules, value] = await Promise.all(
        ["policy", "policy/value"].map((name) => get(withQuery(name, query))),
      );
      /** @type {Record<string, string>} */
      const names = { tree: "These rules", treat_all: "everyone", treat_none: "no one" };
      return [
        table(
          "Rules",
          [
            { title: "Who", cell: ({ rule }) => h("span", { class: "rule" }, rule) },
            {
              title: "Action",
              cell: ({ action }) =>
                h("span", { class: `badge ${action}` }, action.replaceAll("_", " ")),
            },
            { title: "Share", isNumber: true, cell: ({ share }) => percent(share) },
            {
              title: "Effect",
              isNumber: true,
              cell: ({ predicted }) => number(factor * predicted),
            },
          ],
          rules.data,
        ),
        h("p", {}, worthOf(value.data, factor)),
        table(
          "Value of the rules",
          [
            {
              title: "Policy",
              cell: (row) =>
                `${row.policy === "tree" ? names.tree : "Everyone"}, against ${names[row.against]}`,
            },
            ...figureColumns("Gain", factor),
          ],
          value.data,
        ),
      ];
    },
  });
  return [qini, policy];
}
