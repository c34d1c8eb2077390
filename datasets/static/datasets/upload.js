/** Uploads files in pieces. The server says what it has, so an interrupted upload continues. */

import { find, Refusal, request } from "../msod/page.js";
import { chosenFiles, droppedFiles } from "./dropped.js";

/** @typedef {{path: string, offset: number, data: Blob}} Piece */

const BYTES_PER_REQUEST = 16 * 2 ** 20;
const PIECES_PER_REQUEST = 200;
const LANES = 3;
const RETRY_SECONDS = 3;

const zone = find("#drop", HTMLElement);
const panel = find("#uploading", HTMLElement);
const bar = find("progress", HTMLProgressElement, panel);
const status = find("output", HTMLOutputElement, panel);
const failure = find("#failure", HTMLElement);
let stop = new AbortController();

/**
 * Requests to send. Those of one inner list go in order, since they are pieces of one file.
 * @param {import("./dropped.js").Chosen[]} files
 * @param {Map<string, number>} have Bytes that have arrived; -1 if the file was never begun.
 * @returns {Piece[][][]}
 */
function planRequests(files, have) {
  /** @type {Piece[][][]} */
  const runs = [];
  /** @type {Piece[]} */
  let small = [];
  let smallBytes = 0;
  for (const { path, file } of files) {
    if (have.get(path) === file.size) continue;
    const pieces = [];
    let offset = Math.max(have.get(path) ?? 0, 0);
    do {
      pieces.push({ path, offset, data: file.slice(offset, offset + BYTES_PER_REQUEST) });
      offset += BYTES_PER_REQUEST;
    } while (offset < file.size);
    if (pieces.length > 1) {
      runs.push(pieces.map((piece) => [piece]));
      continue;
    }
    smallBytes += pieces[0].data.size;
    if (!small.length || small.length === PIECES_PER_REQUEST || smallBytes > BYTES_PER_REQUEST) {
      small = [];
      smallBytes = pieces[0].data.size;
      runs.push([small]);
    }
    small.push(pieces[0]);
  }
  return runs;
}

/**
 * Keeps trying while the server can't be reached.
 * @param {string} url
 * @param {object} body
 * @param {AbortSignal} signal
 */
async function insist(url, body, signal) {
  for (;;) {
    try {
      return await request(url, body, { signal });
    } catch (error) {
      if (signal.aborted || (error instanceof Refusal && error.status < 502)) throw error;
      // Fetch reports a file that was moved or changed as a network failure too.
      if (body instanceof Blob) {
        await body.arrayBuffer().catch(() => Promise.reject(new Error("A file can't be read.")));
      }
      status.value = "The server can't be reached. Trying again…";
      await new Promise((resolve) => setTimeout(resolve, RETRY_SECONDS * 1000));
    }
  }
}

/** @param {Piece[]} pieces */
function bodyOf(pieces) {
  const places = pieces.map(({ path, offset, data }) => [path, offset, data.size]);
  return new Blob([JSON.stringify(places), "\n", ...pieces.map(({ data }) => data)]);
}

/**
 * @param {import("./dropped.js").Chosen[]} chosen
 * @param {AbortSignal} signal
 * @returns {Promise<string>} The address of the preview.
 */
async function send(chosen, signal) {
  const listed = chosen.map(({ path, file }) => [path, file.size, file.lastModified]);
  const answer = await insist(zone.dataset.url ?? "", listed, signal);
  /** @type {Map<string, number>} */
  const have = new Map(Object.entries(answer.have));
  const files = chosen.filter(({ path }) => have.has(path));
  const total = files.reduce((sum, { file }) => sum + file.size, 0);
  let sent = [...have.values()].reduce((sum, bytes) => sum + Math.max(bytes, 0), 0);
  const show = () => {
    const megabytes = (/** @type {number} */ bytes) => Math.ceil(bytes / 1e6).toLocaleString("en");
    bar.value = sent / (total || 1);
    const count = `${files.length.toLocaleString("en")} file${files.length === 1 ? "" : "s"}`;
    status.value = `Uploading ${count}: ${megabytes(sent)} of ${megabytes(total)} MB`;
  };
  show();
  const runs = planRequests(files, have).values();
  const lane = async () => {
    for (const run of runs) {
      for (const pieces of run) {
        await insist(answer.url, bodyOf(pieces), signal);
        sent += pieces.reduce((sum, { data }) => sum + data.size, 0);
        show();
      }
    }
  };
  await Promise.all(Array.from({ length: LANES }, lane));
  return (await insist(answer.url, [], signal)).url;
}

/** @param {BeforeUnloadEvent} event */
const hold = (event) => event.preventDefault();

/** @param {import("./dropped.js").Chosen[] | Promise<import("./dropped.js").Chosen[]>} chosen */
async function start(chosen) {
  stop = new AbortController();
  zone.hidden = failure.hidden = true;
  panel.hidden = false;
  status.value = "Listing the files…";
  addEventListener("beforeunload", hold);
  try {
    const url = await send(await chosen, stop.signal).finally(() =>
      removeEventListener("beforeunload", hold),
    );
    location.assign(url);
  } catch (error) {
    const cause = stop.signal.aborted ? "Stopped." : /** @type {Error} */ (error).message;
    stop.abort();
    failure.textContent = `${cause} Choose the same files again to continue where it stopped.`;
    zone.hidden = failure.hidden = false;
    panel.hidden = true;
  }
}

find("button", HTMLButtonElement, panel).addEventListener("click", () => stop.abort());
for (const button of zone.querySelectorAll("button")) {
  const input = find(button.dataset.opens ?? "", HTMLInputElement);
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    if (input.files?.length) start(chosenFiles(input.files));
    input.value = "";
  });
}
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
document.addEventListener("dragleave", () => zone.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  if (event.dataTransfer && panel.hidden) start(droppedFiles(event.dataTransfer));
});
