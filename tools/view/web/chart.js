// SPDX-License-Identifier: Apache-2.0
// The flame chart under a thread: drawing it, and telling of its boxes.
import { boxesOf, countOf, stepIn } from "./boxes.js";
import { colour, functionColour } from "./colours.js";
import { stackList } from "./details.js";
import { make } from "./dom.js";
import { LEFT, ROWS_TOP, chartTop, size, timeAt, xOf } from "./geometry.js";
import { drawText } from "./lanes.js";
import { FRAME_HEIGHT, chartRows } from "./rows.js";
import { samplesOf } from "./samples.js";
import { view } from "./view.js";
import { duration, percent, plural, whereabouts } from "./words.js";

const LABEL_WIDTH_MIN = 18;
const LABEL_LETTERS_MIN = 3;
const MIXED_MARK = 2;
const CALLERS_SHOWN = 4;
const LINES_SHOWN = 3;

/**
 * @typedef {import("./boxes.js").Box} Box
 * @typedef {{type: "frame", box: Box, thread: number, ts: number, dur: number, sample_ns: number}} PickedFrame
 */

/** @type {WeakMap<Row, {source: unknown, rows: number, samples: import("./samples.js").Sample[], key: string, boxes: Box[]}>} */
const charts = new WeakMap();

/**
 * Laid out for a part of the trace around the window, and again only once that has moved far.
 * @param {Tile} tile @param {Row} row
 */
function boxesIn(tile, row) {
  const rows = chartRows(row), pixel = 2 ** Math.round(Math.log2((view.to - view.from) / (size.right - LEFT)));
  const page = pixel * (size.right - LEFT), first = Math.floor(view.from / page), key = `${page} ${first}`;
  let chart = charts.get(row);
  if (!row.thread || !rows) return [];
  if (!chart || chart.source !== tile.samples || chart.rows !== rows) {
    charts.set(row, chart = { source: tile.samples, rows, samples: samplesOf(tile, row.thread, rows), key: "", boxes: [] });
  }
  if (chart.key !== key) {
    chart.key = key;
    chart.boxes = boxesOf(chart.samples.filter(({ from, to }) => to >= (first - 1) * page && from <= (first + 3) * page), pixel);
  }
  return chart.boxes;
}

/** @param {CanvasRenderingContext2D} pen @param {Tile} tile @param {Row} row */
export function drawChart(pen, tile, row) {
  const sought = view.text.toLowerCase(), first = chartTop(row);
  for (const box of boxesIn(tile, row)) {
    const left = Math.max(xOf(box.from), LEFT), width = Math.min(xOf(box.to), size.right + 2) - left;
    const top = first + box.depth * FRAME_HEIGHT, { name, frame } = stepIn(box);
    if (width <= 0 || top > size.bottom || top + FRAME_HEIGHT < ROWS_TOP) continue;
    const drawn = Math.max(width > 3 ? width - 1 : width, 1);
    pen.globalAlpha = name.toLowerCase().includes(sought) ? 1 : 0.3;
    pen.fillStyle = frame.system ? colour("waiting") : functionColour(name);
    pen.fillRect(left, top, drawn, FRAME_HEIGHT - 1);
    if (box.isMixed) drawMixedMark(pen, left, top + FRAME_HEIGHT - 1.5, drawn);
    pen.fillStyle = colour("ink");
    if (width >= LABEL_WIDTH_MIN) drawText(pen, name, left + 2, top + FRAME_HEIGHT / 2, width - 4, LABEL_LETTERS_MIN);
  }
  pen.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} pen @param {number} left @param {number} y @param {number} width */
export function drawMixedMark(pen, left, y, width) {
  pen.beginPath();
  pen.moveTo(left, y);
  pen.lineTo(left + width, y);
  pen.lineWidth = 1;
  pen.strokeStyle = colour("faint");
  pen.setLineDash([MIXED_MARK, MIXED_MARK]);
  pen.stroke();
  pen.setLineDash([]);
}

/** @param {Tile} tile @param {Row} row @param {number} x @param {number} y @returns {PickedFrame | null} */
export function frameAt(tile, row, x, y) {
  const depth = Math.floor((y - chartTop(row)) / FRAME_HEIGHT), { thread } = row;
  const within = (/** @type {number} */ reach) =>
    boxesIn(tile, row).find(one => one.depth === depth && one.from <= timeAt(x + reach) && one.to >= timeAt(x - reach));
  const box = within(0) || within(2);
  if (!box || !thread) return null;
  // A box may go on beyond the samples at hand, so only the part in view is told of.
  const all = box.parts.flat(), seen = all.filter(({ from, to }) => to >= view.from && from <= view.to);
  const samples = seen.length ? seen : all, ts = samples[0].from, dur = samples[samples.length - 1].to - ts;
  return { type: "frame", box: { ...box, parts: [samples] }, thread: thread.id, ts, dur, sample_ns: thread.sample_ns || 0 };
}

/** @param {Box} box @returns {[Frame, number][]} The lines that its samples were at, commonest first. */
function linesOf({ parts, depth }) {
  /** @type {Map<number, [Frame, number]>} */
  const lines = new Map();
  for (const { path, count } of parts.flat()) {
    const { frame, name } = path[depth], [, before] = lines.get(frame.line) || [frame, 0];
    lines.set(frame.line, [{ ...frame, function: name }, before + count]);
  }
  return [...lines.values()].sort((one, other) => other[1] - one[1]);
}

/** @param {PickedFrame} picked */
export function describeFrame({ box, dur, sample_ns }) {
  const samples = countOf(box.parts.flat()), lines = linesOf(box), callers = [];
  const extent = box.from < view.from || box.to > view.to ? "In view" : `Within ${duration(dur)}`;
  for (let above = box.parent; above && callers.length < CALLERS_SHOWN; above = above.parent) {
    callers.push(linesOf({ ...box, depth: above.depth })[0][0]);
  }
  return [
    make("b", stepIn(box).name),
    make("p", `${extent}: ${plural(samples, "sample", "samples")}, about ${duration(samples * sample_ns)} of CPU time`),
    ...lines.slice(0, LINES_SHOWN).map(([frame, count]) =>
      make("p", whereabouts(frame), lines.length > 1 ? make("span.faint", ` ${percent(count / samples)}`) : "")),
    ...callers.length ? [make("p.faint", "Called from"), stackList(callers)] : [],
    make("p.faint", box.isMixed ? "Too brief to draw in order, so its width is its share. Click to zoom in." :
      "Click to zoom to it."),
  ];
}
