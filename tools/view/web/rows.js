// SPDX-License-Identifier: Apache-2.0
// The tree of hosts, processes and threads: where each row lies, and its label.
import { byId, make } from "./dom.js";
import { changed, view } from "./view.js";
import { clockBound, count, plural } from "./words.js";

const LANE_HEIGHT = { least: 18, most: 34, thin: 4 };
export const SWITCH_HEIGHT = 5;
export const FRAME_HEIGHT = 16;
const HEADING_HEIGHT = 24;
const PADDING = 6;
/** Lanes are made taller while they fill less of the screen than this. */
const FILLED_SHARE = 0.85;
/** With more rows than these, processes and hosts start closed. */
const OPEN_THREADS_MAX = 200;
const OPEN_PROCESSES_MAX = 100;
/** Past this many, a process's threads without spans go under one row, if others have some. */
const PLAIN_THREADS_MAX = 8;
/** Flame charts start open for the busiest threads, while they take fewer rows than this together. */
const OPEN_FRAMES_MAX = 48;
const OPEN_SHARE_MIN = 0.05;
/** In a training job, lanes past these are thin. */
const TALL_OP_LANES = { main: 3, other: 2 };

let laneHeight = LANE_HEIGHT.least;
/** @type {Row[]} */
let hosts = [];
/** @type {Row[]} Those that no closed row hides, from the top. */
let listed = [];
/** @type {Map<number, Row>} */
const threads = new Map();
/** @type {Map<Row, HTMLElement>} */
const labels = new Map();

/**
 * @param {Row["type"]} type @param {string} key @param {Row | null} parent
 * @param {Partial<Row> & {host: Host}} rest
 */
function addRow(type, key, parent, rest) {
  /** @type {Row} */
  const row = {
    type, key, parent, children: [], life: { from: Infinity, to: -Infinity },
    opensByDefault: true, top: 0, height: 0, ...rest,
  };
  if (parent) parent.children.push(row);
  for (let above = parent; above; above = above.parent) {
    above.life = { from: Math.min(above.life.from, row.life.from), to: Math.max(above.life.to, row.life.to) };
  }
  return row;
}

/** @param {Row} row */
function order(row) {
  if (row.type === "cpu") return -Infinity;
  if (row.type === "others" || row.isIdle) return Infinity;
  const rank = row.type === "process" && row.process ? Number(row.process.tags.rank) : NaN;
  if (rank >= 0) return Number.MIN_SAFE_INTEGER + rank;
  return row.thread ? row.thread.tid || Infinity : row.life.from;
}

/** @param {Row} row */
function sortBelow(row) {
  row.children.sort((one, other) => order(one) - order(other) || 0).forEach(sortBelow);
}

/**
 * A framework keeps a hundred idle threads beside the few that run its ops.
 * @param {Thread[]} all @param {Process[]} processes
 */
function setAside(all, processes) {
  const groups = new Map(processes.map(({ id, pid }) => [id, { pid, hasSpans: false, plain: /** @type {Thread[]} */ ([]) }]));
  for (const thread of all) {
    const group = groups.get(thread.process);
    if (group && thread.spans) group.hasSpans = true;
    else if (group && thread.tid && thread.tid !== group.pid) group.plain.push(thread);
  }
  const crowded = [...groups.values()].filter(({ hasSpans, plain }) => hasSpans && plain.length > PLAIN_THREADS_MAX);
  return new Set(crowded.flatMap(({ plain }) => plain));
}

/** @param {Thread[]} all */
function busiest(all) {
  const time = (/** @type {Thread} */ { samples = 0, sample_ns = 0 }) => samples * sample_ns;
  const sampled = all.filter(time).sort((one, other) => time(other) - time(one));
  let rows = 0;
  return new Set(sampled.filter(thread =>
    time(thread) >= time(sampled[0]) * OPEN_SHARE_MIN && (rows += thread.depth || 0) <= OPEN_FRAMES_MAX));
}

/**
 * In a training job, the ranks come first, and whatever has no part in a step is closed.
 * @param {Set<number>} [focus] The threads that have.
 */
export function buildRows(focus) {
  const { outline } = view;
  const working = new Set(outline.threads.filter(({ id }) => !focus || focus.has(id)).map(thread => thread.process));
  const shown = new Set(outline.threads.map(thread => thread.process));
  const pids = new Set(outline.processes.map(({ pid }) => pid));
  for (const thread of focus ? outline.threads : []) {
    thread.tall_lanes = Math.min(thread.tall_lanes, pids.has(thread.tid || 0) ? TALL_OP_LANES.main : TALL_OP_LANES.other);
  }
  const clocks = new Map(outline.hosts.map(host => [host.name, host]));
  /** @type {Map<Host, Row>} */
  const hostRows = new Map();
  /** @type {Map<number, Row>} */
  const processRows = new Map();
  /** @type {Map<number, Row>} */
  const otherRows = new Map();
  const aside = focus ? new Set(outline.threads.filter(({ id, process }) => working.has(process) && !focus.has(id))) :
    setAside(outline.threads, outline.processes);
  const charted = busiest(focus ? [] : outline.threads);
  for (const process of outline.processes.filter(({ id }) => shown.has(id))) {
    const host = /** @type {Host} */ (clocks.get(process.host));
    const parent = hostRows.get(host) || addRow("host", `h${process.host_id}`, null,
      { host, opensByDefault: shown.size <= OPEN_PROCESSES_MAX || clocks.size === 1 });
    for (let cpu = 0; !hostRows.has(host) && cpu < outline.cpus[process.host_id]; cpu++) {
      addRow("cpu", `c${process.host_id}.${cpu}`, parent, { host });
    }
    hostRows.set(host, parent);
    processRows.set(process.id, addRow("process", `p${process.id}`, parent,
      { host, process, isIdle: !working.has(process.id),
        opensByDefault: working.has(process.id) &&
          (focus ? focus.size : outline.threads.length - aside.size) <= OPEN_THREADS_MAX }));
  }
  for (const thread of outline.threads) {
    let parent = /** @type {Row} */ (processRows.get(thread.process));
    if (aside.has(thread)) {
      parent = otherRows.get(thread.process) ||
        addRow("others", `o${thread.process}`, parent, { host: parent.host, process: parent.process, opensByDefault: false });
      otherRows.set(thread.process, parent);
    }
    threads.set(thread.id, addRow("thread", `t${thread.id}`, parent,
      { host: parent.host, process: parent.process, thread, life: thread, opensByDefault: charted.has(thread) }));
  }
  hosts = outline.hosts.flatMap(host => hostRows.get(host) || []);
  hosts.forEach(sortBelow);
  const lanes = [...outline.threads.map(thread => aside.has(thread) || !working.has(thread.process) ? 0 : thread.tall_lanes),
    ...outline.cpus]
    .reduce((one, other) => one + other);
  const frames = [...threads.values()].reduce((sum, row) => sum + chartRows(row), 0);
  const taken = (hosts.length + shown.size) * HEADING_HEIGHT + frames * FRAME_HEIGHT;
  const room = byId("scroller").clientHeight * FILLED_SHARE - taken;
  laneHeight = Math.max(LANE_HEIGHT.least, Math.min(Math.floor(room / lanes) - PADDING, LANE_HEIGHT.most));
}

/** @param {Row} row */
export function isOpen(row) {
  return row.children.length > 0 && row.opensByDefault !== view.toggled.has(row.key);
}

/**
 * From the top of a row's first lane. Calls inside calls are rare, and get thin lanes.
 * @param {Row} row @param {number} lane
 */
export function laneOffset({ thread }, lane) {
  const tall = Math.min(lane, thread ? thread.tall_lanes : 1);
  return tall * laneHeight + (lane - tall) * LANE_HEIGHT.thin;
}

/** @param {Row} row */
export function canToggle({ children, thread }) {
  return children.length > 0 || Boolean(thread && thread.depth && thread.depth > 1);
}

/**
 * A closed flame chart keeps one row.
 * @param {Row} row
 */
export function chartRows({ thread, key, opensByDefault }) {
  if (!thread || !thread.depth) return 0;
  return opensByDefault !== view.toggled.has(key) ? thread.depth : 1;
}

/** @param {Row} row */
export function lanesHeight(row) {
  return PADDING + laneOffset(row, row.thread ? row.thread.lanes : 1) + (row.thread && row.thread.switches ? SWITCH_HEIGHT : 0);
}

/** @param {Row} row */
function heightOf(row) {
  if (isOpen(row)) return HEADING_HEIGHT;
  return lanesHeight(row) + (chartRows(row) && chartRows(row) * FRAME_HEIGHT + PADDING);
}

export function layOutRows() {
  let top = 0;
  const place = (/** @type {Row} */ row) => {
    row.top = top;
    row.height = heightOf(row);
    top += row.height;
    listed.push(row);
    if (isOpen(row)) row.children.forEach(place);
  };
  listed = [];
  hosts.forEach(place);
  labels.clear();
  byId("labels").replaceChildren();
  byId("labels").style.height = `${top}px`;
  changed();
}

/** @param {Row} row */
export function toggle(row) {
  if (!view.toggled.delete(row.key)) view.toggled.add(row.key);
  layOutRows();
}

/** @param {number} top @param {number} bottom */
export function rowsBetween(top, bottom) {
  return listed.filter(row => row.top + row.height > top && row.top <= bottom);
}

/** @param {number} id */
export function threadRow(id) {
  return threads.get(id);
}

/**
 * The thread's row, or the closed one that stands for it.
 * @param {number} id
 */
export function rowShowing(id) {
  let shown = threads.get(id);
  for (let above = shown && shown.parent; above; above = above.parent) {
    if (!isOpen(above)) shown = above;
  }
  return shown;
}

/** @param {number} id */
export function revealThread(id) {
  const row = threads.get(id), { clientHeight } = byId("scroller");
  if (!row) return;
  for (let above = row.parent; above; above = above.parent) {
    if (!isOpen(above)) toggle(above);
  }
  if (row.top < view.scroll || row.top + lanesHeight(row) > view.scroll + clientHeight) {
    view.scroll = Math.max(0, row.top - clientHeight / 2);
  }
  changed();
}

/** @param {number} id */
export function threadWords(id) {
  const row = threads.get(id);
  if (!row || !row.thread || !row.process) return "a thread that is not shown";
  const { thread, process } = row;
  const owner = `${process.name} ${process.pid}${view.outline.hosts.length > 1 ? ` on ${process.host}` : ""}`;
  if (thread.tid === undefined) return `${thread.name}, queue ${thread.queue} of ${owner}`;
  return thread.tid === process.pid ? owner : `${thread.name} ${thread.tid} of ${owner}`;
}

/** @param {Process} process */
function processNotes(process) {
  return [
    make("span.faint", String(process.pid)),
    ...process.lost ? [make("span.warning", `${plural(process.lost, "call", "calls")} lost`)] : [],
    ...Object.entries(process.tags).map(([name, value]) => make("span.tag", `${name}=${value}`)),
    ...process.folded ? [make("span.faint", `${count(process.folded)} folded calls are counted, not drawn`)] : [],
  ];
}

/** @param {Row} row @returns {(Node | string)[]} */
function labelParts({ type, key, host, process, thread, children }) {
  if (type === "others") return [plural(children.length, "other thread", "other threads")];
  if (thread) {
    return [thread.name, make("span.faint", thread.tid === undefined ? `queue ${thread.queue}` : String(thread.tid))];
  }
  if (process) return [process.name, ...processNotes(process)];
  if (type === "cpu") return [`CPU ${key.split(".")[1]}`];
  if (view.outline.hosts.length === 1) return [host.name];
  const isSure = host.error_bound_ns !== null && !host.conflict_ns;
  return [host.name, make(isSure ? "span.faint" : "span.warning", `clock ${clockBound(host)}`)];
}

/** @param {Row} row */
function makeLabel(row) {
  const parts = labelParts(row), label = make(`div.label.${row.type}`, ...parts);
  label.dataset.row = row.key;
  label.title = parts.map(part => typeof part === "string" ? part : part.textContent).join("  ");
  label.style.top = `${row.top}px`;
  label.style.height = `${row.height}px`;
  label.style.lineHeight = `${isOpen(row) ? row.height : laneHeight + PADDING - 2}px`;
  if (canToggle(row)) label.setAttribute("aria-expanded", String(isOpen(row) || chartRows(row) > 1));
  return label;
}

/**
 * Only the rows in sight have labels.
 * @param {Row[]} rows
 */
export function showLabels(rows) {
  for (const [row, label] of labels) {
    if (rows.includes(row)) continue;
    label.remove();
    labels.delete(row);
  }
  for (const row of rows.filter(one => !labels.has(one))) {
    labels.set(row, byId("labels").appendChild(makeLabel(row)));
  }
}
