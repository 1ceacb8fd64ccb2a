// SPDX-License-Identifier: Apache-2.0
// Moving about: zooming, selecting, following links and searching.
import { showStatus } from "./dom.js";
import { atNextFrame } from "./pending.js";
import { revealThread } from "./rows.js";
import { allowedLength, changed, showWindow, view, widest } from "./view.js";

/** An event that takes less of the window than this is zoomed in on. */
const SMALLEST_SHARE = 0.01;
const INSTANT_CONTEXT_NS = 20000;

/** @type {number[]} The events that following links has left. */
const trail = [];
let selections = 0;

/** @param {number} factor Above 1 zooms out. @param {number} ts It stays where it is. */
export function zoomBy(factor, ts) {
  const length = allowedLength((view.to - view.from) * factor);
  const from = ts - (ts - view.from) / (view.to - view.from) * length;
  showWindow(from, from + length);
}

/** @param {number} share Of the window. */
export function panBy(share) {
  const ns = share * (view.to - view.from);
  showWindow(view.from + ns, view.to + ns);
}

export function showWhole() {
  showWindow(widest().from, widest().to);
}

/** @param {number} ts @param {number} dur */
function frame(ts, dur) {
  const margin = dur ? dur * 0.6 : INSTANT_CONTEXT_NS / 2;
  showWindow(ts - margin, ts + dur + margin);
}

export function clearSelection() {
  selections++;
  Object.assign(view, { eventId: 0, event: null, range: null, rangeStudy: null, marked: null, requestId: 0, tree: null });
  changed();
}

/** @param {Episode} episode */
export function goTo(episode) {
  clearSelection();
  view.marked = episode;
  frame(episode.ts, episode.dur);
  revealThread(episode.thread);
}

/**
 * Keeps a selected range or tree, which the episode is a part of.
 * @param {Episode} episode
 */
export function pointAt(episode) {
  const { range, rangeStudy, requestId, tree } = view;
  goTo(episode);
  Object.assign(view, { range, rangeStudy, requestId, tree });
}

/** @param {Tree} tree @param {Tree[]} trees */
export function openTree(tree, trees) {
  const [root] = tree.rows;
  const longest = tree.legs.reduce((/** @type {Episode} */ one, other) => other.dur > one.dur ? other : one, { ...root, dur: 0 });
  goTo(root);
  // Ids hold only within one study, and a link can name only the whole trace's.
  Object.assign(view, { tree, trees, marked: null, requestId: view.study && trees === view.study.trees ? root.id : 0 });
  atNextFrame(() => revealThread(longest.thread));
}

/** Opens the tree that the URL names, once there is a study. */
export function restoreTree() {
  view.trees = view.study ? view.study.trees : [];
  view.tree = [...view.trees, ...view.study && view.study.plot ? view.study.plot.trees : []]
    .find(({ rows }) => rows[0].id === view.requestId) || null;
}

/** @param {Span} range */
export function selectRange({ from, to }) {
  const within = { from: Math.max(Math.round(from), view.outline.from), to: Math.min(Math.round(to), view.outline.to) };
  clearSelection();
  view.range = within.from < within.to ? within : null;
}

export function zoomToSelection() {
  if (view.range) showWindow(view.range.from, view.range.to);
  else if (view.tree) frame(view.tree.rows[0].ts, view.tree.rows[0].dur);
  else if (view.event) frame(view.event.ts, view.event.dur);
}

/** @param {number} id */
export async function selectEvent(id) {
  const own = ++selections, event = await view.source.event(id);
  if (own !== selections) return null;
  clearSelection();
  view.event = event;
  view.eventId = event ? id : 0;
  showStatus(event ? "" : "That event is not in this view of the trace.");
  // The panel that opens may cover its row.
  if (event) atNextFrame(() => revealThread(event.row));
  return event;
}

/**
 * Selects it, and moves only as far as is needed to see it.
 * @param {number} id
 */
export async function visit(id) {
  const event = await selectEvent(id);
  if (!event) return;
  const length = view.to - view.from;
  if (length * SMALLEST_SHARE > Math.max(event.dur, INSTANT_CONTEXT_NS)) {
    const margin = Math.max(event.dur, INSTANT_CONTEXT_NS) * 4;
    showWindow(event.ts - margin, event.ts + event.dur + margin);
  } else if (event.ts + event.dur < view.from || event.ts > view.to) {
    const middle = event.ts + Math.min(event.dur / 2, length / 4);
    showWindow(middle - length / 2, middle + length / 2);
  }
}

/** @param {number} id */
export function follow(id) {
  if (view.eventId) trail.push(view.eventId);
  return visit(id);
}

export async function followBack() {
  const { eventId } = view;
  const link = eventId ? await view.source.cause(eventId) : null;
  if (link) await follow(link.to === eventId ? link.from : link.to);
  else if (!eventId) showStatus("Select an event first.");
  else showStatus(view.study ? "Nothing that was recorded woke this thread before." : "The links are still being found.");
}

export async function retrace() {
  const id = trail.pop();
  if (id) await visit(id);
}

/**
 * Marks what matches.
 * @param {string} text @param {number} step 1 or -1 goes to the next; 0 stays.
 */
export async function search(text, step) {
  const { event } = view, backwards = Number(step < 0);
  const next = (/** @type {number} */ ts, id = 0) => view.source.search({ text, backwards, ts: Math.round(ts), id });
  view.text = text;
  view.matches = null;
  showStatus(text && step ? "Searching…" : "");
  changed();
  if (!text) return;
  let found = await (event ? next(event.ts, event.id) : next(backwards ? view.to : view.from));
  if (!found.id && found.sites.length && step) found = await next(backwards ? widest().to : widest().from);
  if (text !== view.text) return;
  view.matches = new Set(found.sites);
  changed();
  if (!found.sites.length) showStatus("No call, function or op has that in its name.");
  else if (step && found.id) await visit(found.id);
  else if (step) showStatus("Only calls that were folded, or are not shown, match.");
}
