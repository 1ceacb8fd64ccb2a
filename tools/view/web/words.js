// SPDX-License-Identifier: Apache-2.0
// Numbers and names, as eeg-report writes them.

/** @type {[number, number, string][]} From where, its size, and its name. */
const UNITS = [[7200e9, 3600e9, "h"], [600e9, 60e9, "min"], [999.5e6, 1e9, "s"],
  [999.5e3, 1e6, "ms"], [1e3, 1e3, "µs"]];

/** @param {number} ns */
export function duration(ns) {
  const unit = UNITS.find(([from]) => Math.abs(ns) >= from);
  if (!unit) return `${Math.round(ns)} ns`;
  const size = Math.abs(ns / unit[1]);
  return `${(ns / unit[1]).toFixed(size < 9.995 ? 2 : size < 99.95 ? 1 : 0)} ${unit[2]}`;
}

/**
 * In seconds, to the digit of `step`.
 * @param {number} ns @param {number} step
 */
export function moment(ns, step) {
  const digits = Math.max(0, 9 - Math.floor(Math.log10(Math.max(step, 1))));
  const [whole, fraction] = (ns / 1e9).toFixed(digits).split(".");
  return fraction ? `${whole}.${fraction.replace(/(\d{3})(?=\d)/g, "$1\u202f")} s` : `${whole} s`;
}

/** @param {number} number */
export function count(number) {
  return number.toLocaleString("en-US");
}

/** @param {number} number @param {string} one @param {string} many */
export function plural(number, one, many) {
  return `${count(number)} ${number === 1 ? one : many}`;
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

/** @param {Host} host */
export function clockBound(host) {
  if (host.conflict_ns > 0) return "in conflict";
  if (host.aligned_by === "reference") return "reference";
  return host.error_bound_ns === null ? "unknown" : `±${duration(host.error_bound_ns)}`;
}

/** @param {Frame} frame */
export function whereabouts(frame) {
  const path = frame.file ? `${frame.file}:${frame.line}` : frame.module;
  return frame.function.includes("+0x") && !frame.file ? "" : path.slice(path.lastIndexOf("/") + 1);
}

/**
 * Controls, and the marks that reverse the order of text, are shown as escapes.
 * @param {string} _key @param {unknown} value
 */
export function tame(_key, value) {
  if (typeof value !== "string") return value;
  return value.replace(/[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu,
    mark => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
