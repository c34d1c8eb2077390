/**
 * How a mask travels and is kept: label, length, label, length… over its rows, end to end.
 * @typedef {number[]} Runs
 */

/**
 * @param {Uint8Array} labels
 * @returns {Runs}
 */
export function encode(labels) {
  const runs = [];
  for (let start = 0; start < labels.length; ) {
    const label = labels[start];
    let end = start + 1;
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
