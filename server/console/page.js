// What every view is given: a place to draw, its address, and requests that end when it is left.

import { call, curlOf, withQuery } from "./api.js";
import { fill, folded, h, scrolling } from "./dom.js";

/**
 * @typedef {import("./api.js").Json} Json
 * @typedef {import("./dom.js").Child} Child
 */

/** The address of a view. @param {string[]} steps @param {Json} query */
export const addressOf = (steps, query = {}) =>
  withQuery(`#/${steps.map(encodeURIComponent).join("/")}`, query);

/** The API's path of one resource. @param {string} kind @param {string} id */
export const pathOf = (kind, id) => `v1/${kind}/${encodeURIComponent(id)}`;

export class Page {
  #leaving = new AbortController();
  /** @type {Map<string, string>} */
  #commands = new Map();
  #listing = h("pre");

  /** @param {HTMLElement} root @param {string} hash */
  constructor(root, hash) {
    const [path, query] = hash.replace(/^#\/?/, "").split("?");
    this.root = root;
    // URLSearchParams forgives a broken escape, where decodeURIComponent would throw.
    this.steps = path.split("/").map((step) => new URLSearchParams(`_=${step}`).get("_") ?? "");
    this.query = Object.fromEntries(new URLSearchParams(query));
    this.signal = this.#leaving.signal;
  }

  leave() {
    this.#leaving.abort();
  }

  /** Changes the address without drawing again. @param {Json} changes */
  remember(changes) {
    Object.assign(this.query, changes);
    history.replaceState(null, "", addressOf(this.steps, this.query));
  }

  /** Lists a request, in place of any earlier one to that path. @param {string} path @param {import("./api.js").Options} options */
  mention(path, options = {}) {
    const verb = options.method ?? (options.body ? "POST" : "GET");
    this.#commands.set(verb + path.split("?")[0], curlOf(path, options));
    fill(this.#listing, [...this.#commands.values()].join("\n"));
  }

  /** @param {string} path @param {import("./api.js").Options} options */
  call(path, options = {}) {
    this.mention(path, options);
    return call(path, { ...options, signal: this.signal });
  }

  /** @param {string} title @param {(Child | Child[])[]} children */
  show(title, ...children) {
    if (this.signal.aborted) return;
    document.title = `${title} · dlrce`;
    const commands = folded("The same by curl", scrolling("Commands", this.#listing));
    commands.className = "commands";
    fill(this.root, h("h1", {}, title), ...children, this.#commands.size > 0 && commands);
  }
}
