/** What the server says about an assignment, and fetching what is not JSON. */

import { Refusal } from "../msod/page.js";

/**
 * @typedef {object} Draft
 * @property {import("./runs.js").Runs} runs
 * @property {string} note
 * @property {string[]} aids
 * @property {number} seconds
 * @property {string} writer The tab that wrote it.
 * @property {number} count How many changes that tab had made.
 */

/**
 * @typedef {object} Task
 * @property {number} id
 * @property {string} key Names the draft in this browser.
 * @property {string} url The editor's page. The assignment's other addresses start with it.
 * @property {string} pictures A view's key completes this address.
 * @property {string} spectrum
 * @property {string} name
 * @property {"rgb" | "pair" | "cube"} kind
 * @property {number} width
 * @property {number} height
 * @property {[key: string, label: string][]} views
 * @property {string[]} bands
 * @property {number[] | null} wavelengths
 * @property {number[]} colourBands
 * @property {string} status
 * @property {boolean} correction
 * @property {boolean} proposal Whether a model's prediction is on offer.
 * @property {string} gaze Where its gaze is, or "" if none is on offer.
 * @property {Draft} draft
 * @property {boolean} submitted Whether the draft is what was last submitted.
 * @property {Record<string, string>} tags
 * @property {{x: number, y: number, text: string}[]} comments
 * @property {Past[]} history
 */

/** @typedef {{id: number, at: string, coverage: number}} Past */

/** @param {string} url */
export async function download(url) {
  // This header gets a refusal, and not the sign-in page, when the login has lapsed.
  const response = await fetch(url, { headers: { Accept: "application/json" } });
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response;
}

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof Refusal) return error.message;
  // A SyntaxError is a page in place of JSON, such as a guest network's sign-in.
  if ([TypeError, DOMException, SyntaxError].some((type) => error instanceof type))
    return "The server can't be reached.";
  throw error;
}

/**
 * Remembers a promise under a key, unless it fails.
 * @template T
 * @param {Map<string, Promise<T>>} cache
 * @param {string} key
 * @param {number} limit How many to keep. The least recently used goes.
 * @param {() => Promise<T>} make
 */
export function remember(cache, key, limit, make) {
  const promise = cache.get(key) ?? make();
  promise.catch(() => cache.delete(key));
  cache.delete(key);
  cache.set(key, promise);
  if (cache.size > limit) cache.delete([...cache.keys()][0]);
  return promise;
}
