// SPDX-License-Identifier: Apache-2.0
// Work that will still change the page. The body's data-pending counts it, so
// that a script which drives the page need not guess how long to wait.

let count = 0;

/** @param {number} step */
function note(step) {
  count += step;
  document.body.dataset.pending = String(count);
}

/** @template T @param {Promise<T>} work */
export function pending(work) {
  note(1);
  return work.finally(() => note(-1));
}

/** @param {() => unknown} action */
export function atNextFrame(action) {
  pending(new Promise(resolve => requestAnimationFrame(resolve)).then(action));
}

/** @param {number} ms @param {() => unknown} action */
export function after(ms, action) {
  pending(new Promise(resolve => setTimeout(resolve, ms)).then(action));
}
