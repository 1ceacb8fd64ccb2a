// SPDX-License-Identifier: Apache-2.0
// The panel under the timeline, for the selected event or range.
import { eventColumns } from "./details.js";
import { button, byId, make, table } from "./dom.js";
import { awaitStudy, causeList, doubtList } from "./findings.js";
import { flameGraph } from "./flames.js";
import { clearSelection, zoomToSelection } from "./navigation.js";
import { requestWords, treeColumns, treeList } from "./requests.js";
import { threadWords } from "./rows.js";
import { changed, view } from "./view.js";
import { count, duration, moment } from "./words.js";

const CAUSES_SHOWN = 30;
const PROCESSES_SHOWN = 20;
const TREES_SHOWN = 10;

/** @type {TraceEvent | Span | Tree | null} */
let shown = null;

/** @param {string} title @param {string} subtitle @param {Node[]} columns */
function fillPanel(title, subtitle, columns) {
  byId("panel").replaceChildren(
    make("div.heading", make("b", title), make("span.faint", subtitle),
      button("", zoomToSelection, "Zoom to it"), button("", clearSelection, "Close")),
    make("div.columns", ...columns));
}

/** @param {Study} study */
function summaryColumn(study) {
  const tables = study.processes.slice(0, PROCESSES_SHOWN).flatMap(({ who, calls }) => [
    make("b", who),
    make("p", table(["call", "count", "total", "p50", "p99"], calls.map(call => [call.name, count(call.count),
      ...[call.total_ns, call.p50_ns, call.p99_ns].map(ns => call.count > call.folded ? duration(ns) : "folded")]))),
  ]);
  return make("div.summary", make("h2", "Summary"), ...tables,
    make("p.faint", tables.length ? "A call that crosses an end of the range counts wholly." : "No call lies in this range."));
}

/** @param {Study} study */
function flameColumn(study) {
  const onPath = study.causes.map(({ ns, stack, who }) => ({ ns, frames: [...stack.map(frame => frame.function), who] }));
  return make("div", make("h2", "Flame graph of the critical path"), flameGraph(onPath),
    make("h2", "Flame graph of all threads' calls"), flameGraph(study.flames));
}

/** @param {Span} range */
async function showRange(range) {
  const fill = (/** @type {Node[]} */ ...columns) => fillPanel(duration(range.to - range.from),
    `from ${moment(range.from, 1)} to ${moment(range.to, 1)}`, columns);
  const isWhole = range.from === view.outline.from && range.to === view.outline.to;
  fill();
  const study = await awaitStudy(isWhole ? null : range, fill, () => view.range === range);
  if (!study) return;
  view.rangeStudy = isWhole ? null : study;
  fill(summaryColumn(study),
    make("div.path", make("h2", study.is_request ? "The average request" : "Critical path"),
      ...causeList(study, CAUSES_SHOWN), ...doubtList(study), ...treeList(study, TREES_SHOWN)), flameColumn(study));
  changed();
}

/** @param {TraceEvent} event */
async function showEvent(event) {
  const columns = await eventColumns(event);
  if (view.event === event) fillPanel(event.name, `${duration(event.dur)} in ${threadWords(event.row)}`, columns);
}

/** @param {Tree} tree */
function showTree(tree) {
  const [root] = tree.rows, list = document.querySelector("#panel .requests"), scrolled = list ? list.scrollTop : 0;
  const columns = treeColumns(tree);
  fillPanel(requestWords(root), `${duration(root.dur)}, from ${moment(root.ts, 1)}`, columns);
  columns[0].scrollTop = scrolled;
}

export function keepPanelFresh() {
  const wanted = view.event || view.range || view.tree;
  if (wanted === shown) return;
  shown = wanted;
  byId("panel").hidden = !wanted;
  if (view.event) showEvent(view.event);
  else if (view.range) showRange(view.range);
  else if (view.tree) showTree(view.tree);
  else byId("panel").replaceChildren();
}
