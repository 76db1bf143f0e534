// The public API, which is all that the console talks to. Paths are relative, so that it also
// works behind a proxy's prefix.

/**
 * A reply or a row of one. openapi.yaml gives the fields.
 * @typedef {Record<string, any>} Json
 * @typedef {{method?: string, body?: Json | Blob, signal?: AbortSignal}} Options
 */

const TOKEN = "dlrce-token";

/** An application/problem+json reply, or the lack of any reply. */
export class Problem extends Error {
  /** @param {number} status @param {Json} body */
  constructor(status, body) {
    super(body.detail);
    this.status = status;
    this.code = String(body.code ?? "");
    this.pointer = String(body.pointer ?? "");
  }
}

/** It lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

/** Leaves out the parameters that are empty. @param {string} path @param {Json} parameters */
export function withQuery(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  const query = new URLSearchParams(given).toString();
  return query ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path;
}

/** @param {string} path @param {Options} options */
export async function send(path, { method, body, signal } = {}) {
  const headers = new Headers(token.get() ? { Authorization: `Bearer ${token.get()}` } : {});
  const isJson = body !== undefined && !(body instanceof Blob);
  if (body) {
    // A browser's guess from the file's name is often wrong, and the server reads the first bytes.
    headers.set("Content-Type", isJson ? "application/json" : "application/octet-stream");
  }
  const reply = await fetch(path, {
    method: method ?? (body ? "POST" : "GET"),
    body: isJson ? JSON.stringify(body) : /** @type {Blob | undefined} */ (body),
    headers,
    signal,
  }).catch((failure) => {
    const detail = "The server could not be reached, or it closed the connection.";
    throw signal?.aborted ? failure : new Problem(0, { detail });
  });
  if (!reply.ok) {
    const fallback = { detail: `The server answered ${reply.status}.` };
    throw new Problem(reply.status, await reply.json().catch(() => fallback));
  }
  return reply;
}

/** @param {string} path @param {Options} [options] @returns {Promise<Json>} */
export async function call(path, options) {
  const reply = await send(path, options);
  return reply.status === 204 ? {} : reply.json();
}

/** A plain link cannot carry the token. @param {string} path @param {string} name */
export async function download(path, name) {
  const link = document.createElement("a");
  link.href = token.get() ? URL.createObjectURL(await (await send(path)).blob()) : path;
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The same request for a shell, without the token itself. @param {string} path @param {Options} options */
export function curlOf(path, { method, body } = {}) {
  const words = ["curl", quoted(new URL(path, document.baseURI).href)];
  if (method) words.push("-X", method);
  if (token.get()) words.push('-H "Authorization: Bearer $DLRCE_TOKEN"');
  if (body instanceof Blob) {
    words.push("--data-binary", quoted(`@${body instanceof File ? body.name : "table.csv"}`));
  } else if (body) {
    words.push("--json", quoted(JSON.stringify(body)));
  }
  return words.join(" ");
}
