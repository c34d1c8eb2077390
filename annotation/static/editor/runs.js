/**
 * How a mask travels and is kept: label, length, label, length… over its rows, end to end.
 * @typedef {number[]} Runs
 */

/**
 * The same bytes four at a time, to hurry through stretches in which nothing changes.
 * @param {Uint8Array} bytes
 */
export function wordsOf(bytes) {
  return new Int32Array(bytes.buffer, 0, bytes.length >> 2);
}

/**
 * @param {Uint8Array} labels
 * @returns {Runs}
 */
export function encode(labels) {
  const words = wordsOf(labels);
  const runs = [];
  for (let start = 0; start < labels.length;) {
    const label = labels[start];
    let end = start + 1;
    while (end & 3 && labels[end] === label) end++;
    const word = Math.imul(label, 0x01010101);
    if (!(end & 3)) while (end >> 2 < words.length && words[end >> 2] === word) end += 4;
    while (end < labels.length && labels[end] === label) end++;
    runs.push(label, end - start);
    start = end;
  }
  return runs;
}

/**
 * Visit every run that is not background.
 * @param {Runs} runs
 * @param {(label: number, start: number, end: number) => void} visit
 */
export function eachRun(runs, visit) {
  for (let i = 0, start = 0; i < runs.length; start += runs[i + 1], i += 2) {
    if (runs[i]) visit(runs[i], start, start + runs[i + 1]);
  }
}
