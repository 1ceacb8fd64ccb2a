// SPDX-License-Identifier: Apache-2.0
// A tile's samples: the time that each covers, and the functions that it shows.
import { EVENT_SIZE, PATH_LANE } from "./geometry.js";
import { view } from "./view.js";

const SAMPLE_SIZE = 4;
/** A thread that loses its CPU leaves a gap. Up to this many samples long, it is closed. samples.c has the same. */
const REACH = 8;
/** No sample is drawn across a wait this long. */
const PAUSE_NS = 1e6;
const INNER_ROWS = 3;
const SCRIPT_MODULES = ["[python]", "[java]", "[javascript]"];
/** A thread may be running, or ready to, throughout these. */
const NO_PAUSES = ["outside", "span", "ready", "on_cpu"];
/** @type {Step} */
const NO_STACK = { key: "?", name: "no stack", frame: { function: "", module: "", file: "", line: 0, system: true } };
/** @type {Step} */
const LEFT_OUT = { ...NO_STACK, key: "…", name: "… more frames" };

/**
 * @typedef {{key: string, name: string, frame: Frame}} Step The key is the same at any line of its function.
 * @typedef {Span & {count: number, path: Step[]}} Sample Its path is outermost first.
 */

/** @param {Frame} frame @returns {Step} */
function stepOf(frame) {
  const name = frame.function || (frame.module ? `[${frame.module}]` : "unnamed code");
  return { key: `${name}\n${frame.function && frame.file || frame.module}`, name, frame };
}

/**
 * A function that calls itself gets one step, at its innermost line.
 * @param {Tile} tile @param {Map<number, Step[]>} known @param {number} stack
 */
function pathOf({ stacks, places }, known, stack) {
  const unknown = [];
  let at = stack;
  for (; at && !known.has(at); at = stacks[at][0]) unknown.push(at);
  let path = known.get(at) || [];
  for (const each of unknown.reverse()) {
    path = [...path];
    for (const step of places[stacks[each][1]].map(stepOf).reverse()) {
      if (path.length && path[path.length - 1].key === step.key) path.pop();
      path.push(step);
    }
    known.set(each, path);
  }
  return path.length ? path : [NO_STACK];
}

/**
 * In one row, the innermost function of the script, or else of the program.
 * @param {Step[]} path @param {number} rows
 */
function fit(path, rows) {
  if (path.length <= rows) return path;
  if (rows > INNER_ROWS + 1) return [...path.slice(0, rows - INNER_ROWS - 1), LEFT_OUT, ...path.slice(-INNER_ROWS)];
  if (rows > 1) return [...path.slice(0, rows - 1), path[path.length - 1]];
  const inward = [...path].reverse();
  const script = inward.find(({ frame }) => SCRIPT_MODULES.includes(frame.module));
  return [script || inward.find(({ frame }) => !frame.system) || inward[0]];
}

/**
 * The waits that are at least so long, by their ends.
 * @param {Lane[]} lanes @param {number} ns @returns {Span[]}
 */
function longCalls(lanes, ns) {
  const calls = [];
  for (const { events } of lanes.filter(({ lane }) => lane !== PATH_LANE)) {
    for (let at = 0; at < events.length; at += EVENT_SIZE) {
      if (events[at + 1] < ns || NO_PAUSES.includes(view.outline.activities[events[at + 2]])) continue;
      calls.push({ from: events[at], to: events[at] + events[at + 1] });
    }
  }
  return calls.sort((one, other) => one.to - other.to);
}

/**
 * A sample reaches back to the one before, unless the thread waited between them.
 * @param {Tile} tile @param {Thread} thread @param {number} rows @returns {Sample[]}
 */
export function samplesOf(tile, { id, sample_ns = 0 }, rows) {
  const numbers = tile.samples[id] || [], calls = longCalls(tile.rows[`t${id}`] || [], Math.min(sample_ns, PAUSE_NS));
  /** @type {Map<number, Step[]>} */
  const whole = new Map(), fitted = new Map();
  const samples = [];
  for (let at = 0, next = 0, last = -Infinity; at < numbers.length; at += SAMPLE_SIZE) {
    const [start, dur, stack, count] = numbers.slice(at, at + SAMPLE_SIZE), to = start + dur;
    let woke = -Infinity;
    for (; next < calls.length && calls[next].to < to; next++) {
      if (calls[next].from >= last) woke = calls[next].to;
    }
    const since = Math.max(last, woke), endsWait = next < calls.length && calls[next].from < to && calls[next].from >= last;
    const reaches = !endsWait && start - since <= REACH * sample_ns && (count === 1 || since < start);
    if (!fitted.has(stack)) fitted.set(stack, fit(pathOf(tile, whole, stack), rows));
    samples.push({ from: reaches || (count === 1 && woke > start) ? since : start, to, count, path: fitted.get(stack) });
    last = to;
  }
  return samples;
}
