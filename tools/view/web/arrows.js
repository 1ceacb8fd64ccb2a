// SPDX-License-Identifier: Apache-2.0
// Drawing links, and the critical path's largest delays.
import { colour } from "./colours.js";
import { LEFT, laneBox, size, xOf } from "./geometry.js";
import { rowShowing } from "./rows.js";
import { view } from "./view.js";
import { duration } from "./words.js";

/** @type {Record<string, {words: string, into: string, onward: string, colour: string, dash: number[]}>} */
export const ARROW_TYPES = {
  message: { words: "message", into: "Woken by a message from", onward: "Received by", colour: "accent", dash: [] },
  queued: { words: "queued message", into: "Took a queued message from", onward: "Queued until", colour: "accent", dash: [5, 3] },
  wakeup: { words: "wake-up", into: "Woken by", onward: "Woke", colour: "warning", dash: [1.5, 2] },
  launch: { words: "launch", into: "Launched by", onward: "Launched", colour: "devices", dash: [8, 2, 2, 2] },
  delay: { words: "large delay", into: "", onward: "", colour: "ink", dash: [] },
};

const LABEL_DISTANCE = 29;

/** @typedef {{arrow: Arrow, x1: number, y1: number, x2: number, y2: number}} Line */

/** @type {Line[]} As last drawn, the topmost last. */
let lines = [];

/** @param {Arrow} arrow @returns {Line[]} None if it is out of sight. */
function lineOf(arrow) {
  const from = rowShowing(arrow.from_thread), to = rowShowing(arrow.to_thread);
  const x1 = xOf(arrow.ts), x2 = xOf(arrow.ts + arrow.dur);
  if (!from || !to || from === to || Math.max(x1, x2) < LEFT || Math.min(x1, x2) > size.right) return [];
  const [y1, y2] = [from, to].map(row => laneBox(row, 0).top + laneBox(row, 0).height / 2);
  // A canvas cannot draw to a point that is very far away.
  const cut = (/** @type {number} */ x) => Math.max(-size.right, Math.min(x, 2 * size.right));
  const yAt = (/** @type {number} */ x) => y1 + (y2 - y1) * (x - x1) / (x2 - x1);
  return [{ arrow, x1: cut(x1), y1: cut(x1) === x1 ? y1 : yAt(cut(x1)), x2: cut(x2), y2: cut(x2) === x2 ? y2 : yAt(cut(x2)) }];
}

/**
 * @param {CanvasRenderingContext2D} pen @param {string} type
 * @param {Omit<Line, "arrow">} line @param {number} width
 */
export function drawArrow(pen, type, { x1, y1, x2, y2 }, width) {
  const angle = Math.atan2(y2 - y1, x2 - x1), head = 4 + 2 * width;
  const back = (/** @type {number} */ turn, /** @type {number} */ length) =>
    /** @type {[number, number]} */ ([x2 - length * Math.cos(angle + turn), y2 - length * Math.sin(angle + turn)]);
  pen.strokeStyle = pen.fillStyle = colour(ARROW_TYPES[type].colour);
  pen.lineWidth = width;
  pen.setLineDash(ARROW_TYPES[type].dash);
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.lineTo(...back(0, head / 2));
  pen.stroke();
  pen.setLineDash([]);
  pen.beginPath();
  pen.moveTo(x2, y2);
  pen.lineTo(...back(0.45, head));
  pen.lineTo(...back(-0.45, head));
  pen.fill();
}

/** @param {CanvasRenderingContext2D} pen @param {Line[]} delays */
function drawDelayLabels(pen, delays) {
  /** @type {{x: number, y: number}[]} */
  const taken = [];
  for (const { arrow, x1, y1, x2, y2 } of delays) {
    const stay = arrow.ts - arrow.since, text = stay > arrow.dur ? `after ${duration(stay)}` : duration(arrow.dur);
    const width = pen.measureText(text).width + 10;
    // Near where it leaves, which is the thread at fault.
    const along = Math.min(LABEL_DISTANCE / Math.abs(y2 - y1), 0.5);
    const x = Math.max(LEFT, Math.min(x1 + (x2 - x1) * along - width / 2, size.right - width));
    const y = y1 + (y2 - y1) * along;
    if (taken.some(other => Math.abs(other.x - x) < width && Math.abs(other.y - y) < 16)) continue;
    taken.push({ x, y });
    pen.fillStyle = colour("ink");
    pen.fillRect(x, y - 7, width, 14);
    pen.fillStyle = colour("paper");
    pen.fillText(text, x + 5, y + 0.5);
  }
}

/**
 * A transport's own traffic would hide the step.
 * @param {Arrow} arrow
 */
function isAmongWorkers({ from_thread, to_thread }) {
  return !view.study || !view.study.focus || [from_thread, to_thread].map(rowShowing).every(row => row && row.type === "thread");
}

/** @param {CanvasRenderingContext2D} pen @param {Tile} tile */
export function drawArrows(pen, tile) {
  const links = (tile.arrows || []).filter(isAmongWorkers).flatMap(lineOf);
  const own = (view.event ? view.event.links : []).flatMap(lineOf);
  const delays = tile.delays.flatMap(lineOf);
  pen.globalAlpha = own.length || links.length > 60 ? 0.4 : 0.85;
  links.forEach(line => drawArrow(pen, line.arrow.type, line, 1.2));
  pen.globalAlpha = 1;
  delays.forEach(line => drawArrow(pen, "delay", line, 1.8));
  own.forEach(line => drawArrow(pen, line.arrow.type, line, 2.4));
  drawDelayLabels(pen, delays);
  lines = [...links, ...delays, ...own];
}

/** @param {number} x @param {number} y */
export function arrowAt(x, y) {
  const distance = (/** @type {Line} */ { x1, y1, x2, y2 }) => {
    const along = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2);
    const share = Math.max(0, Math.min(along, 1));
    return Math.hypot(x - x1 - share * (x2 - x1), y - y1 - share * (y2 - y1));
  };
  const near = lines.filter(line => distance(line) < 3).reverse();
  return near.length ? near.sort((one, other) => distance(one) - distance(other))[0].arrow : null;
}
