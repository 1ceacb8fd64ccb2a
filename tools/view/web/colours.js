// SPDX-License-Identifier: Apache-2.0
// The themes, and what each colour means. style.css has the colours.
import { make } from "./dom.js";
import { view } from "./view.js";

/** @type {Record<string, string>} In the order of the legend. */
export const MEANINGS = {
  on_cpu: "running", outside: "outside recorded calls", ready: "waiting for a CPU",
  locks: "locks", waiting: "waiting for a thread", sleeping: "sleep",
  polling: "poll, untraced peer", messages: "sockets, pipes", files: "files",
  copying: "copying", devices: "device", span: "span", blocked: "blocked", unknown: "unknown",
};

/** @type {Record<string, string>} Of a training job's ops. */
export const KINDS = { forward: "forward", backward: "backward", optimizer: "optimizer",
  collective: "collective", input: "input" };

/** @type {Map<string, string>} */
const known = new Map();

/** @param {string} name */
export function colour(name) {
  if (!known.has(name)) {
    known.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
  }
  return known.get(name) || "";
}

/** @param {number} activity */
export function activityColour(activity) {
  return colour(view.outline.activities[activity]);
}

/**
 * The same for a function wherever it appears, and pale enough for the theme's ink.
 * @param {string} name
 */
export function functionColour(name) {
  let hash = 0;
  for (let at = 0; at < Math.min(name.length, 64); at++) hash = Math.imul(hash ^ hash >>> 15 ^ name.charCodeAt(at), 0x9e3779b1);
  return `hsl(${(hash >>> 16) % 360} ${colour("function-tone")})`;
}

/**
 * For text on that colour.
 * @param {string} fill
 */
export function inkOn(fill) {
  const [red, green, blue] = [1, 3, 5].map(at => parseInt(fill.slice(at, at + 2), 16));
  return 0.299 * red + 0.587 * green + 0.114 * blue > 135 ? "#101820" : "#ffffff";
}

/** @param {string} name */
export function swatch(name) {
  const element = make("span.swatch");
  element.style.background = `var(--${name})`;
  return element;
}

export function isDark() {
  return view.theme ? view.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

export function applyTheme() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  known.clear();
}
