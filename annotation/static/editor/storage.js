/** The browser's own storage, which may be full or switched off. The editor works either way. */

/**
 * @template T
 * @param {() => T} action
 */
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** @type {(name: string) => any} */
export function read(name) {
  return attempt(() => JSON.parse(localStorage.getItem(name) ?? "null"));
}

/**
 * Says whether it was kept.
 * @type {(name: string, value: unknown) => boolean}
 */
export function write(name, value) {
  const kept = attempt(() => {
    localStorage.setItem(name, JSON.stringify(value));
    return true;
  });
  return kept ?? false;
}

/** @param {string} name */
export function remove(name) {
  attempt(() => localStorage.removeItem(name));
}

/** @param {string} prefix */
export function names(prefix) {
  return (attempt(() => Object.keys(localStorage)) ?? []).filter((name) => name.startsWith(prefix));
}
