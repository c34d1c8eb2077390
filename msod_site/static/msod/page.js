/** What every script needs: finding elements, and talking to the server. */

/**
 * The element that a template is known to hold.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function find(selector, type, root = document) {
  const element = root.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}`);
  return element;
}

/** The server answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error?: string}} answer
   */
  constructor(status, answer) {
    super(answer.error ?? `The server answered ${status}.`);
    this.status = status;
    this.answer = answer;
  }
}

/**
 * GET, or POST when there is a body: bytes, or anything else as JSON.
 * Rejects with a Refusal when the server says no, and with a TypeError when it can't be reached.
 * @param {string} url
 * @param {object} [body]
 * @param {RequestInit} [options]
 * @returns {Promise<any>}
 */
export async function request(url, body, options = {}) {
  // Read each time, since signing in again in another tab changes it.
  const token = /(?:^|; )msod_csrf=([^;]*)/.exec(document.cookie)?.[1] ?? "";
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    headers: { Accept: "application/json", "X-CSRFToken": token },
    body: body instanceof Blob ? body : JSON.stringify(body),
    ...options,
  });
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response.json();
}

/**
 * Whether a key press belongs to a form field or the browser, and so is no shortcut of ours.
 * @param {KeyboardEvent} event
 */
export function isTyping(event) {
  const fields = "input:not([type=checkbox], [type=radio], [type=range]), select, textarea";
  const inField = event.target instanceof Element && event.target.matches(fields);
  return inField || event.ctrlKey || event.metaKey || event.altKey;
}
