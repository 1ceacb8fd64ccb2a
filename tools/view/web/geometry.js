// SPDX-License-Identifier: Apache-2.0
// Where things lie on the canvas. style.css has the same label width and heights.
import { byId } from "./dom.js";
import { SWITCH_HEIGHT, laneOffset, lanesHeight } from "./rows.js";
import { view, widest } from "./view.js";

export const LEFT = 240;
export const RULER_TOP = 28;
export const PATH_TOP = 52;
export const ROWS_TOP = 80;
export const SWITCH_LANE = 32;
export const PATH_LANE = 33;
/** Numbers for each of a lane's events, and each of its cells. */
export const EVENT_SIZE = 6;
export const CELL_SIZE = 5;
const PATH_HEIGHT = 4;

export const size = { right: LEFT + 1, bottom: 0 };

export function measure() {
  size.right = Math.max(byId("scroller").clientWidth, LEFT + 1);
  size.bottom = byId("stage").clientHeight;
}

/** @param {number} ts @param {Span} [span] */
export function xOf(ts, span = view) {
  return LEFT + (ts - span.from) / (span.to - span.from) * (size.right - LEFT);
}

/** @param {number} x @param {Span} [span] */
export function timeAt(x, span = view) {
  return span.from + (x - LEFT) / (size.right - LEFT) * (span.to - span.from);
}

/**
 * The times that a height on the canvas spans.
 * @param {number} y
 */
export function spanAt(y) {
  return y < RULER_TOP ? widest() : view;
}

/** @param {Row} row */
export function topOf(row) {
  return ROWS_TOP + row.top - view.scroll;
}

/** @param {Row} row @param {number} lane */
export function laneBox(row, lane) {
  const top = topOf(row) + 2, strip = row.thread && row.thread.switches ? SWITCH_HEIGHT : 0;
  const tall = row.thread ? row.thread.tall_lanes : 1;
  if (lane === PATH_LANE) return { top: top + strip + laneOffset(row, tall), height: PATH_HEIGHT - 1 };
  if (lane === SWITCH_LANE) return { top, height: SWITCH_HEIGHT - 1 };
  return {
    top: top + strip + laneOffset(row, lane) + (lane < tall ? 0 : PATH_HEIGHT),
    height: laneOffset(row, lane + 1) - laneOffset(row, lane) - 1,
  };
}

/** @param {Row} row */
export function chartTop(row) {
  return topOf(row) + lanesHeight(row);
}

/**
 * The indexes, in a lane's numbers, of the events that may touch a span.
 * @param {number[]} events @param {Span} span
 */
export function eventsNear(events, span) {
  const firstAfter = (/** @type {number} */ ts) => {
    let low = 0, high = events.length / EVENT_SIZE;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (events[middle * EVENT_SIZE] <= ts) low = middle + 1;
      else high = middle;
    }
    return low * EVENT_SIZE;
  };
  // An interrupt or a sample may begin inside an earlier event of its lane.
  return { first: Math.max(firstAfter(span.from) - 16 * EVENT_SIZE, 0), end: firstAfter(span.to) };
}
