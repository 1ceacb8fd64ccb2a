// SPDX-License-Identifier: Apache-2.0
// What is being looked at. The part that a link should carry lives in the URL.
import { atNextFrame } from "./pending.js";

const NARROWEST_NS = 20;
/** Of the trace's length, how far past its ends the window may go. */
const MARGIN = 0.01;

export const view = {
  source: /** @type {Source} */ ({}),
  outline: /** @type {Outline} */ ({}),
  from: 0,
  to: 1,
  scroll: 0,
  /** Keys of the rows that are opened or closed against their default. */
  toggled: /** @type {Set<string>} */ (new Set()),
  eventId: 0,
  requestId: 0,
  range: /** @type {Span | null} */ (null),
  text: "",
  theme: "",

  event: /** @type {TraceEvent | null} */ (null),
  tree: /** @type {Tree | null} */ (null),
  /** The list that it was opened from. */
  trees: /** @type {Tree[]} */ ([]),
  /** What a finding or a cause pointed at. */
  marked: /** @type {Episode | null} */ (null),
  /** A range that is being dragged out. */
  brush: /** @type {Span | null} */ (null),
  matches: /** @type {Set<number> | null} */ (null),
  study: /** @type {Study | null} */ (null),
  rangeStudy: /** @type {Study | null} */ (null),
  tile: /** @type {Tile | null} */ (null),
  overview: /** @type {Tile | null} */ (null),
  /** Whose causes the steps of `tile` refer to. */
  tileStudy: /** @type {Study | null} */ (null),
};

/** @type {(() => void)[]} */
const listeners = [];
let isDue = false;

/** @param {() => void} listener Called once a frame, after any change. */
export function onChange(listener) {
  listeners.push(listener);
}

export function changed() {
  if (isDue) return;
  isDue = true;
  atNextFrame(() => {
    isDue = false;
    listeners.forEach(listener => listener());
  });
}

/** @returns {Span} */
export function widest() {
  const { from, to } = view.outline;
  const margin = Math.max((to - from) * MARGIN, NARROWEST_NS);
  return { from: from - margin, to: to + margin };
}

/** @param {number} length */
export function allowedLength(length) {
  const { from, to } = widest();
  return Math.min(Math.max(length, NARROWEST_NS), to - from);
}

/** @param {number} from @param {number} to */
export function showWindow(from, to) {
  const limit = widest(), length = allowedLength(to - from);
  view.from = Math.max(limit.from, Math.min((from + to - length) / 2, limit.to - length));
  view.to = view.from + length;
  changed();
}

export function writeUrl() {
  const fields = {
    from: Math.round(view.from),
    to: Math.round(view.to),
    scroll: Math.round(view.scroll),
    toggled: [...view.toggled].join("_"),
    event: view.eventId,
    request: view.requestId,
    range: view.range && `${view.range.from}_${view.range.to}`,
    search: view.text,
    theme: view.theme,
  };
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) {
    if (value || name === "from") query.set(name, String(value));
  }
  history.replaceState(null, "", `#${query}`);
}

export function readUrl() {
  const query = new URLSearchParams(location.hash.slice(1));
  const text = (/** @type {string} */ name) => query.get(name) || "";
  const whole = (/** @type {string} */ digits) => /^-?\d{1,16}$/.test(digits) ? Number(digits) : 0;
  const [from, to] = [whole(text("from")), whole(text("to"))];
  const range = text("range").split("_").map(whole);
  showWindow(from < to ? from : widest().from, from < to ? to : widest().to);
  view.scroll = whole(text("scroll"));
  view.toggled = new Set(text("toggled").split("_").filter(Boolean));
  view.eventId = Math.max(whole(text("event")), 0);
  view.requestId = Math.max(whole(text("request")), 0);
  view.range = range[0] >= 0 && range[0] < range[1] ? { from: range[0], to: range[1] } : null;
  view.text = text("search");
  view.theme = text("theme");
}
