// The causal graph, with the columns that were chosen for each role.

import { h, svg } from "./dom.js";

/** @typedef {import("./api.js").Json} Json */

/** @type {Record<string, {x: number, y: number, title: string, role: string, isHidden?: boolean}>} */
const NODES = {
  Q: { x: 62, y: 26, title: "Proxies", role: "proxies" },
  Z: { x: 62, y: 96, title: "Hidden confounder", role: "proxies", isHidden: true },
  C: { x: 298, y: 96, title: "Confounders", role: "confounders" },
  W: { x: 62, y: 184, title: "Treatment", role: "treatment" },
  Y: { x: 298, y: 184, title: "Outcome", role: "outcome" },
  L: { x: 62, y: 254, title: "Hidden cause", role: "m_bias", isHidden: true },
  F: { x: 298, y: 254, title: "Hidden cause", role: "m_bias", isHidden: true },
  M: { x: 166, y: 336, title: "M-bias columns", role: "m_bias" },
};
const EDGES = ["ZQ", "ZW", "ZY", "CW", "CY", "WY", "LW", "LM", "FM", "FY", "MY"];
const [HALF_WIDTH, HALF_HEIGHT, LONGEST] = [60, 21, 17];

export const ROLES = [
  [
    "confounders",
    "Confounder",
    "Measured before the treatment, and affects the treatment or the outcome. Choose this when unsure.",
  ],
  [
    "proxies",
    "Proxy",
    "Only a noisy sign of something unmeasured that drives both, such as survey answers for motivation. Name three or more.",
  ],
  [
    "m_bias",
    "M-bias",
    "Reflects one unmeasured cause of the treatment and a separate one of the outcome. Plain adjustment for it adds bias.",
  ],
  ["", "Leave out", "Anything that the treatment can change, or that is part of the outcome."],
];

/** @param {Json} settings @param {string} role @returns {string[]} */
const columnsOf = (settings, role) => [settings[role] ?? []].flat();

/** @param {string[]} names */
function summary(names) {
  const text = names.join(", ");
  if (text.length <= LONGEST) return text || "none";
  return names.length > 1 ? `${names.length} columns` : `${text.slice(0, LONGEST - 1)}…`;
}

/** From the edge of one box to that of the other. @param {string} edge @param {Json} settings */
function arrow(edge, settings) {
  const [from, end] = [...edge].map((name) => NODES[name]);
  // This one must pass beside the hidden cause.
  const to = edge === "MY" ? { ...end, x: end.x - 42 } : end;
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const inside = Math.min((HALF_WIDTH + 3) / Math.abs(dx), (HALF_HEIGHT + 3) / Math.abs(dy));
  const isUsed = columnsOf(settings, from.role).length > 0;
  return svg("line", {
    x1: from.x + inside * dx,
    y1: from.y + inside * dy,
    x2: to.x - inside * dx,
    y2: to.y - inside * dy,
    class: edge === "WY" ? "effect" : isUsed ? "used" : "unused",
    "marker-end": "url(#tip)",
  });
}

/** @param {(typeof NODES)[string]} node @param {Json} settings */
function box({ x, y, title, role, isHidden }, settings) {
  const names = columnsOf(settings, role);
  return svg(
    "g",
    { class: `${names.length ? "used" : "unused"} ${isHidden ? "latent" : ""}` },
    svg("rect", {
      x: x - HALF_WIDTH,
      y: y - HALF_HEIGHT,
      width: 2 * HALF_WIDTH,
      height: 2 * HALF_HEIGHT,
      rx: isHidden ? HALF_HEIGHT : 6,
    }),
    svg("text", { x, y: y + (isHidden ? 4 : -4), class: "role" }, title),
    !isHidden && svg("text", { x, y: y + 12 }, summary(names)),
  );
}

/** @param {Json} settings A job's. */
export function graphOf(settings) {
  const label = Object.values(NODES)
    .filter((node) => !node.isHidden)
    .map((node) => `${node.title}: ${summary(columnsOf(settings, node.role))}.`);
  const tip = {
    id: "tip",
    viewBox: "0 0 8 8",
    refX: 7,
    refY: 4,
    markerWidth: 9,
    markerHeight: 9,
    markerUnits: "userSpaceOnUse",
    orient: "auto",
  };
  return svg(
    "svg",
    {
      class: "graph",
      viewBox: "0 0 360 360",
      role: "img",
      "aria-label": `The causal graph. ${label.join(" ")}`,
    },
    svg("marker", tip, svg("path", { d: "M0 0L8 4L0 8z" })),
    EDGES.map((edge) => arrow(edge, settings)),
    Object.values(NODES).map((node) => box(node, settings)),
  );
}

export const roleGuide = () =>
  h(
    "dl",
    { class: "guide" },
    ROLES.flatMap(([, name, text]) => [h("dt", {}, name), h("dd", {}, text)]),
  );
