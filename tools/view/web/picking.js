// SPDX-License-Identifier: Apache-2.0
// What lies under the pointer, and the tip that tells of it.
import { ARROW_TYPES, arrowAt } from "./arrows.js";
import { describeFrame, frameAt } from "./chart.js";
import { MEANINGS, swatch } from "./colours.js";
import { describeBriefly, stackList } from "./details.js";
import { byId, make } from "./dom.js";
import { CELL_SIZE, EVENT_SIZE, LEFT, PATH_LANE, PATH_TOP, ROWS_TOP, eventsNear, laneBox, timeAt } from "./geometry.js";
import { after } from "./pending.js";
import { isOpen, rowsBetween, threadWords } from "./rows.js";
import { view } from "./view.js";
import { duration, percent, plural } from "./words.js";

const REACH = 2;
const TIP_DELAY_MS = 60;

/**
 * @typedef {{type: "event" | "step" | "stay", ts: number, dur: number,
 *   thread: number, site: number, id: number}} Single
 * @typedef {{type: "crowd", shares: number[][], ts: number, dur: number}} Crowd
 * @typedef {import("./chart.js").PickedFrame} PickedFrame
 * @typedef {Single | Crowd | PickedFrame | {type: "arrow", arrow: Arrow} | {type: "gap", why: string}} Picked
 */

/** @param {number} y */
export function rowAt(y) {
  const top = y - ROWS_TOP + view.scroll;
  return y < ROWS_TOP ? undefined : rowsBetween(top, top)[0];
}

/** @param {Lane} lane @param {number} x @param {Single["type"]} type @returns {Single | null} */
function singleAt({ events }, x, type) {
  const near = { from: timeAt(x - REACH), to: timeAt(x + REACH) };
  const { first, end } = eventsNear(events, near);
  /** @type {Single | null} */
  let best = null;
  for (let at = first; at < end; at += EVENT_SIZE) {
    const [ts, dur, , thread, site, id] = events.slice(at, at + EVENT_SIZE);
    const isThin = dur < near.to - near.from;
    const isHit = isThin ? ts + dur >= near.from : ts <= timeAt(x) && ts + dur >= timeAt(x);
    if (isHit && (!best || dur < best.dur)) best = { type, ts, dur, thread, site, id };
  }
  return best;
}

/** @param {Tile} tile @param {Lane} lane @param {number} x @returns {Crowd | null} */
function crowdAt(tile, { cells }, x) {
  const column = Math.floor((timeAt(x) - tile.from) / tile.column_ns), shares = [];
  for (let at = 0; at < cells.length; at += CELL_SIZE) {
    const [first, columns, activity, thousandths, count] = cells.slice(at, at + CELL_SIZE);
    if (column >= first && column < first + columns) shares.push([activity, thousandths / 1000, count / columns]);
  }
  return shares.length ? { type: "crowd", shares, ts: tile.from + column * tile.column_ns, dur: tile.column_ns } : null;
}

/** @param {Tile} tile @param {Row} row @param {number} x @param {number} y @returns {Picked | null} */
function pickInRow(tile, row, x, y) {
  const lane = (tile.rows[row.key] || []).find(one => {
    const { top, height } = laneBox(row, one.lane);
    return one.lane !== PATH_LANE && y >= top && y <= top + height;
  });
  const gap = row.process && row.process.gaps.find(({ from, to }) => timeAt(x) >= from && timeAt(x) <= to);
  const found = lane && (singleAt(lane, x, row.type === "cpu" ? "stay" : "event") || crowdAt(tile, lane, x));
  return found || frameAt(tile, row, x, y) || (gap ? { type: "gap", why: gap.why } : null);
}

/** @param {number} x @param {number} y @returns {Picked | null} */
export function pick(x, y) {
  const { tile } = view, row = rowAt(y);
  if (!tile || x < LEFT || y < PATH_TOP) return null;
  if (y < ROWS_TOP) {
    const [lane] = tile.rows.k0;
    return lane ? singleAt(lane, x, "step") || crowdAt(tile, lane, x) : null;
  }
  const found = row && !isOpen(row) ? pickInRow(tile, row, x, y) : null, arrow = arrowAt(x, y);
  // An arrow ends on its events, which would otherwise be hidden when thin.
  const isThin = found && found.type === "event" && found.dur < timeAt(x + 4 * REACH) - timeAt(x);
  return arrow && !isThin ? { type: "arrow", arrow } : found;
}

/** @param {Crowd} crowd */
function describeCrowd({ shares, dur }) {
  return [make("b", `In these ${duration(dur)}`), ...shares.map(([activity, share, count]) => {
    const name = view.outline.activities[activity];
    const many = count >= 2 ? `, about ${plural(Math.round(count), "event", "events")}` : "";
    return make("p", swatch(name), `${percent(share)} ${MEANINGS[name]}${many}`);
  }), make("p.faint", "Click to zoom in.")];
}

/** @param {Arrow} arrow */
function describeArrow(arrow) {
  const from = threadWords(arrow.from_thread), to = threadWords(arrow.to_thread);
  if (arrow.type === "delay") {
    return [make("b", `${duration(arrow.ts + arrow.dur - arrow.since)} of the critical path`),
      make("p", `${to} waited on ${from}.`), make("p.faint", "Click to go there.")];
  }
  return [make("b", `${ARROW_TYPES[arrow.type].words}, ${duration(arrow.dur)}`),
    make("p", `from ${from}`), make("p", `to ${to}`), make("p.faint", "Click to go to where it began.")];
}

/** @param {Single} step */
function describeStep({ dur, thread, site }) {
  const cause = view.tileStudy && view.tileStudy.causes[site];
  return [make("b", `${duration(dur)} of the critical path`), make("p", threadWords(thread)),
    ...cause ? [make("p", cause.text), stackList(cause.stack.slice(0, 5))] : []];
}

/** @param {Picked} picked @returns {Promise<Node[]>} */
async function describe(picked) {
  switch (picked.type) {
  case "event": return describeBriefly(picked.id);
  case "step": return describeStep(picked);
  case "stay": return [make("b", threadWords(picked.thread)), make("p", `ran here for ${duration(picked.dur)}`)];
  case "crowd": return describeCrowd(picked);
  case "frame": return describeFrame(picked);
  case "arrow": return describeArrow(picked.arrow);
  default: return [make("b", `No data: ${picked.why}.`)];
  }
}

let tips = 0;

export function hideTip() {
  tips++;
  byId("tip").hidden = true;
}

/** @param {Picked | null} picked @param {MouseEvent} pointer */
export function showTip(picked, { clientX, clientY }) {
  if (!picked) return hideTip();
  const own = ++tips;
  after(TIP_DELAY_MS, async () => {
    if (own !== tips) return;
    const parts = await describe(picked), tip = byId("tip");
    if (own !== tips) return;
    tip.replaceChildren(...parts);
    tip.style.left = tip.style.top = "0";
    tip.hidden = false;
    const isLow = clientY + 18 + tip.offsetHeight > innerHeight;
    tip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${Math.max(0, isLow ? clientY - tip.offsetHeight - 12 : clientY + 18)}px`;
  });
}
