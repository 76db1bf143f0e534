// The first page: upload a table, or take the simulated one.

import { Problem, send, withQuery } from "./api.js";
import { absolve, blame, button, field, fill, folded, form, h, loading, select } from "./dom.js";
import { addressOf } from "./page.js";
import { modelsTable } from "./view_lists.js";

/** @typedef {import("./page.js").Page} Page */

const EXAMPLE = "v1/simulations/both-varied";
const EXAMPLE_ROLES = {
  treatment: "w",
  outcome: "y",
  proxies: ["q1", "q2", "q3", "q4"],
  m_bias: ["m1", "m2", "m3"],
};

/** What to say of a file whose cells are ambiguous. */
function readingOptions() {
  const detect = /** @type {[string, string]} */ (["", "Detect"]);
  const controls = {
    decimal: select([detect, ["point", "Point, as in 1.5"], ["comma", "Comma, as in 1,5"]], ""),
    date_order: select([detect, ["day_first", "Day first"], ["month_first", "Month first"]], ""),
    charset: h("input", { placeholder: "utf-8" }),
    header_row: h("input", { type: "number", min: 1 }),
    missing: h("input"),
    types: h("input"),
  };
  const part = folded(
    "If the file is read wrongly",
    h(
      "div",
      { class: "fields" },
      field("Decimal mark", controls.decimal),
      field("Dates", controls.date_order),
      field("Encoding", controls.charset, "Such as windows-1252."),
      field("Line of the column names", controls.header_row),
      field("Words for missing", controls.missing, "Such as -99,refused"),
      field("Column types", controls.types, "Such as zip:category"),
    ),
    h("button", {}, "Upload again with these"),
  );
  const values = () =>
    Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value]));
  return { part, values };
}

/** @param {Page} page */
function uploader(page) {
  const input = h("input", { type: "file", onchange: upload });
  const status = h("div");
  const options = readingOptions();
  const zone = h(
    "div",
    { class: "drop" },
    field(
      "Drop a table here, or choose one",
      input,
      "CSV, TSV, JSON, Stata, SPSS or SAS, gzipped or not. One row for each person or unit.",
    ),
    status,
  );
  const whole = form(upload, zone, options.part);

  async function upload() {
    const file = input.files?.[0];
    absolve(whole);
    if (!file) return blame(input, new Problem(0, { detail: "Choose a file first." }));
    fill(status, loading(`Uploading and reading ${file.name}…`));
    try {
      const path = withQuery("v1/datasets", { name: file.name.slice(0, 80), ...options.values() });
      location.hash = addressOf(["datasets", (await page.call(path, { body: file })).id]);
    } catch (failure) {
      fill(status);
      blame(input, failure);
    }
  }

  // Anywhere on the page, since a file dropped beside the zone would replace the console.
  const { signal } = page;
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener(
    "drop",
    (event) => {
      event.preventDefault();
      if (event.dataTransfer?.files.length) {
        input.files = event.dataTransfer.files;
        upload();
      }
    },
    { signal },
  );
  return whole;
}

/** @param {Page} page */
async function takeExample(page) {
  const body = await (await send(EXAMPLE, { signal: page.signal })).blob();
  const dataset = await page.call("v1/datasets?name=simulated+example", { body });
  location.hash = addressOf(["datasets", dataset.id], { job: JSON.stringify(EXAMPLE_ROLES) });
}

/** @param {Page} page */
export async function homeView(page) {
  page.mention("v1/datasets", { body: new Blob() });
  page.mention(EXAMPLE);
  const { data: models } = await page.call("v1/models?limit=5");
  page.show(
    "What does the treatment really do?",
    h(
      "p",
      { class: "lead" },
      "Upload a table, say which column is the treatment and which the outcome, and read the effect: on average, for whom, and how far to trust it.",
    ),
    uploader(page),
    h(
      "section",
      {},
      h("h2", {}, "No table at hand?"),
      h(
        "p",
        {},
        "The example has 10,000 simulated rows. Its true effect averages 3, but hidden causes lead ordinary methods to about half that.",
      ),
      button("Use the simulated example", () => takeExample(page)),
    ),
    models.length > 0 && h("section", {}, h("h2", {}, "Latest results"), modelsTable(models)),
  );
}
