// The API reference, drawn from the server's own contract.

import { curlOf } from "./api.js";
import { fill, h, scrolling, table } from "./dom.js";

/** @typedef {import("./api.js").Json} Json */

const DEEPEST = 2;

/** The contract's text, in which backticks mark code. @param {string | undefined} text */
const prose = (text) =>
  h(
    "span",
    {},
    (text ?? "").split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part)),
  );

/** Follows references, and merges the parts of an allOf. @param {Json} contract @param {Json} node @returns {Json} */
function resolve(contract, node) {
  if (node.$ref) {
    const { $ref: reference, ...rest } = node;
    const target = reference
      .split("/")
      .slice(1)
      .reduce((/** @type {Json} */ at, /** @type {string} */ key) => at[key], contract);
    return { ...resolve(contract, target), ...rest };
  }
  const parts = [
    ...(node.allOf ?? []).map((/** @type {Json} */ part) => resolve(contract, part)),
    node,
  ];
  const properties = Object.assign({}, ...parts.map((part) => part.properties));
  return {
    ...node,
    properties,
    required: node.allOf ? parts.flatMap((part) => part.required ?? []) : node.required,
  };
}

/** @param {Json} schema */
function typeOf(schema) {
  const choices =
    schema.enum?.map(String) ?? [schema.type ?? (schema.oneOf ? "several forms" : "object")].flat();
  return choices.join(" | ") + ((schema.default ?? null) === null ? "" : ` = ${schema.default}`);
}

/** A row for each field, and for those within it. @param {Json} contract @param {Json} node @returns {Json[]} */
function fieldsOf(contract, node, prefix = "", depth = 1) {
  const schema = resolve(contract, node);
  const alternatives = (schema.oneOf ?? []).flatMap((/** @type {Json} */ one) =>
    fieldsOf(contract, one, prefix, depth),
  );
  return Object.entries(schema.properties)
    .flatMap(([key, child]) => {
      const field = resolve(contract, child);
      const name = prefix + key;
      const inner =
        depth < DEEPEST
          ? fieldsOf(
              contract,
              field.items ?? field,
              `${name}${field.items ? "[]" : ""}.`,
              depth + 1,
            )
          : [];
      return [
        {
          name,
          type: typeOf(field),
          description: field.description,
          required: schema.required?.includes(key),
        },
        ...inner,
      ];
    })
    .concat(alternatives);
}

/** @param {string} title @param {Json[]} fields @param {boolean} isSent */
const fieldsTable = (title, fields, isSent) =>
  fields.length > 0 &&
  table(
    title,
    [
      {
        title,
        cell: ({ name, required }) =>
          h("span", {}, h("code", {}, name), isSent && required && h("small", {}, "required")),
      },
      { title: "Type", cell: ({ type }) => type },
      { title: "Meaning", cell: ({ description }) => prose(description) },
    ],
    fields,
  );

/** @param {Json} contract @param {string} path @param {string} method */
function detailsOf(contract, path, method) {
  const item = contract.paths[path];
  const operation = item[method];
  const parameters = [...(item.parameters ?? []), ...(operation.parameters ?? [])].map((node) => {
    const parameter = resolve(contract, node);
    return { ...parameter, type: typeOf(resolve(contract, parameter.schema)) };
  });
  const jsonOf = (/** @type {Json | undefined} */ message) =>
    message?.content?.["application/json"];
  const fieldsIn = (/** @type {Json | undefined} */ message) =>
    jsonOf(message) ? fieldsOf(contract, jsonOf(message).schema) : [];
  const { requestBody } = operation;
  const body = jsonOf(requestBody)?.example ?? (requestBody && new Blob());
  const command = curlOf(`.${path.replace("{id}", "ID")}`, {
    body,
    method: body || method === "get" ? undefined : method.toUpperCase(),
  });
  const replies = Object.entries(operation.responses).filter(([status]) => status.startsWith("2"));
  return [
    operation.description && h("p", {}, prose(operation.description)),
    scrolling("Command", h("pre", {}, command)),
    fieldsTable("Parameter", parameters, true),
    requestBody &&
      h(
        "p",
        {},
        h("strong", {}, "Body: "),
        `${Object.keys(requestBody.content).join(", ")}. `,
        prose(requestBody.description),
      ),
    fieldsTable("Field of the body", fieldsIn(requestBody), true),
    ...replies.flatMap(([status, node]) => {
      const reply = resolve(contract, node);
      return [
        h("p", {}, h("strong", {}, `${status}: `), prose(reply.description)),
        fieldsTable("Field of the reply", fieldsIn(reply), false),
      ];
    }),
  ];
}

/** @param {import("./page.js").Page} page */
export async function referenceView(page) {
  const contract = await page.call("openapi.json");
  const operations = Object.entries(contract.paths).flatMap(([path, item]) =>
    Object.keys(item)
      .filter((key) => key !== "parameters")
      .map((method) => ({ ...item[method], path, method })),
  );
  const entryOf = (/** @type {Json} */ { path, method, summary, operationId }) => {
    const body = h("div");
    const entry = h(
      "details",
      { class: "operation", open: page.query.open === operationId },
      h(
        "summary",
        {},
        h("span", { class: "badge" }, method.toUpperCase()),
        " ",
        h("code", {}, path),
        " ",
        h("span", { class: "muted" }, summary),
      ),
      body,
    );
    entry.addEventListener("toggle", () => {
      if (!entry.open || page.signal.aborted) return;
      fill(body, detailsOf(contract, path, method));
      page.remember({ open: operationId });
    });
    return entry;
  };
  page.show(
    "API reference",
    h("p", {}, prose(contract.info.description)),
    contract.tags.map((/** @type {Json} */ tag) =>
      h(
        "section",
        {},
        h("h2", { class: "tag" }, tag.name),
        h("p", { class: "muted" }, prose(tag.description)),
        operations.filter(({ tags }) => tags.includes(tag.name)).map(entryOf),
      ),
    ),
    h(
      "section",
      {},
      h("h2", {}, "Errors"),
      h("p", {}, prose(contract.components.responses.Problem.description)),
      fieldsTable("Field", fieldsOf(contract, contract.components.schemas.Problem), false),
    ),
  );
}
