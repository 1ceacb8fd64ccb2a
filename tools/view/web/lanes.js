// SPDX-License-Identifier: Apache-2.0
// Drawing one lane: its events, and stacked shares where they are too many.
import { activityColour, colour, inkOn } from "./colours.js";
import { CELL_SIZE, EVENT_SIZE, LEFT, eventsNear, size, xOf } from "./geometry.js";
import { view } from "./view.js";

const BIN_WIDTH = 2;
const SINGLES_MAX = 700;
const LABEL_WIDTH_MIN = 28;
const LABEL_HEIGHT_MIN = 12;
const LABEL_LETTERS_MIN = 5;
const FULL_NAME_WIDTH = 160;

/**
 * @typedef {object} Style
 * @property {number} top
 * @property {number} height
 * @property {Span} span
 * @property {string} [fill] In place of the activities' colours.
 * @property {boolean} [hasSites] Its events can be selected and searched for.
 * @property {(thread: number, site: number) => string} [label]
 *
 * @typedef {Map<number, Float32Array>} Bins Shares of the time, by activity.
 */

/**
 * @param {Bins} bins @param {number} activity
 * @param {number} left @param {number} right @param {number} share
 */
function addToBins(bins, activity, left, right, share) {
  const shares = bins.get(activity) || new Float32Array(Math.ceil((size.right - LEFT) / BIN_WIDTH));
  const from = Math.max((left - LEFT) / BIN_WIDTH, 0), to = Math.min((right - LEFT) / BIN_WIDTH, shares.length);
  bins.set(activity, shares);
  for (let bin = Math.floor(from); bin < to; bin++) {
    // Calls that took no time still get a mark.
    shares[bin] += 1e-6 + share * (Math.min(to, bin + 1) - Math.max(from, bin));
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Bins} bins @param {Style} style */
function drawBins(pen, bins, { top, height, fill }) {
  const stacked = new Float32Array(Math.ceil((size.right - LEFT) / BIN_WIDTH));
  for (const [activity, shares] of [...bins].sort((one, other) => other[0] - one[0])) {
    pen.fillStyle = fill || activityColour(activity);
    shares.forEach((share, bin) => {
      if (!share) return;
      const part = Math.min(Math.max(share * height, stacked[bin] ? 0 : 1), height - stacked[bin]);
      stacked[bin] += part;
      pen.fillRect(LEFT + bin * BIN_WIDTH, top + height - stacked[bin], BIN_WIDTH, part);
    });
  }
}

/**
 * @param {CanvasRenderingContext2D} pen @param {string} text
 * @param {number} left @param {number} y @param {number} room @param {number} [least] Letters worth showing.
 */
export function drawText(pen, text, left, y, room, least = LABEL_LETTERS_MIN) {
  let shown = (room < FULL_NAME_WIDTH ? text.replace(/^pthread_/, "") : text).slice(0, room / 3);
  for (let width; shown.length > 1 && (width = pen.measureText(shown).width) > room;) {
    shown = `${shown.slice(0, Math.min(shown.length * room / width, shown.length) - 2)}…`;
  }
  if (shown.length >= least || shown === text) pen.fillText(shown, left, y);
}

/**
 * @param {CanvasRenderingContext2D} pen @param {number[]} event
 * @param {number} left @param {number} width @param {Style} style
 */
function drawEvent(pen, [, , activity, thread, site, id], left, width, style) {
  const { top, height, hasSites, label } = style;
  const fill = style.fill || activityColour(activity);
  const isMatch = hasSites && view.matches && view.matches.has(site);
  pen.globalAlpha = hasSites && view.matches && !isMatch ? 0.3 : 1;
  pen.fillStyle = fill;
  pen.fillRect(left, top, Math.max(width > 4 && !style.fill ? width - 0.7 : width, isMatch ? 2 : 1), height);
  if (label && width >= LABEL_WIDTH_MIN && height >= LABEL_HEIGHT_MIN) {
    pen.fillStyle = inkOn(fill);
    drawText(pen, label(thread, site), left + 4, top + height / 2 + 0.5, width - 8);
  }
  pen.globalAlpha = 1;
  if (hasSites && id === view.eventId) {
    pen.strokeStyle = colour("ink");
    pen.lineWidth = 2;
    pen.strokeRect(left - 1, top - 1, width + 2, height + 2);
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Tile} tile @param {Lane} lane @param {Style} style */
export function drawLane(pen, tile, { events, cells }, style) {
  const { first, end } = eventsNear(events, style.span);
  const isCrowded = end - first > SINGLES_MAX * EVENT_SIZE;
  const columnX = (/** @type {number} */ column) => xOf(tile.from + column * tile.column_ns, style.span);
  /** @type {Bins} */
  const bins = new Map();
  for (let at = first; at < end; at += EVENT_SIZE) {
    const left = Math.max(xOf(events[at], style.span), LEFT);
    const right = Math.min(xOf(events[at] + events[at + 1], style.span), size.right + 2);
    if (right < LEFT) continue;
    if (isCrowded && right - left < BIN_WIDTH) addToBins(bins, events[at + 2], left, right, 1);
    else drawEvent(pen, events.slice(at, at + EVENT_SIZE), left, right - left, style);
  }
  for (let at = 0; at < cells.length; at += CELL_SIZE) {
    addToBins(bins, style.fill ? 0 : cells[at + 2], columnX(cells[at]), columnX(cells[at] + cells[at + 1]), cells[at + 3] / 1000);
  }
  drawBins(pen, bins, style);
}
