// SPDX-License-Identifier: Apache-2.0
// Drawing the canvas: the overview, the ruler, the critical path and the rows.
import { ARROW_TYPES, drawArrow, drawArrows } from "./arrows.js";
import { drawChart, drawMixedMark } from "./chart.js";
import { KINDS, MEANINGS, colour, swatch } from "./colours.js";
import { byId, freshContext, make } from "./dom.js";
import { LEFT, PATH_LANE, PATH_TOP, ROWS_TOP, RULER_TOP, SWITCH_LANE, laneBox, measure, size, topOf, xOf } from "./geometry.js";
import { drawLane } from "./lanes.js";
import { isOpen, rowShowing, rowsBetween, showLabels, threadRow } from "./rows.js";
import { view, widest } from "./view.js";
import { duration, moment } from "./words.js";

const TICK_SPACING = 130;
const NARROWEST_STEP = 8;
const NUMBERED_STEP = 60;

/** @typedef {CanvasRenderingContext2D} Pen */

/**
 * @param {Pen} pen @param {Span} part @param {number} top @param {number} height
 * @param {Span} [span] @returns {[number, number, number, number]}
 */
function boxOf(pen, part, top, height, span) {
  const left = Math.max(xOf(part.from, span), LEFT - 4);
  const right = Math.min(xOf(part.to, span), size.right + 4);
  return right < left ? [0, 0, 0, 0] : [left, top, Math.max(right - left, pen.lineWidth), height];
}

/** @param {Pen} pen @param {string} name @param {[number, number, number, number]} box */
function fill(pen, name, box) {
  pen.fillStyle = colour(name);
  pen.fillRect(...box);
}

/** @param {Pen} pen @param {number} top @param {() => void} draw */
function below(pen, top, draw) {
  pen.save();
  pen.beginPath();
  pen.rect(LEFT, top, size.right - LEFT, size.bottom - top);
  pen.clip();
  draw();
  pen.restore();
}

/** @param {Pen} pen */
function drawRuler(pen) {
  const least = Math.max((view.to - view.from) * TICK_SPACING / (size.right - LEFT), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
  for (let ts = Math.max(Math.ceil(view.from / step) * step, 0); ts < view.to; ts += step) {
    const x = Math.round(xOf(ts));
    fill(pen, "rule", [x, RULER_TOP + 4, 1, size.bottom]);
    pen.fillStyle = colour("faint");
    pen.fillText(moment(ts, step), x + 5, (RULER_TOP + PATH_TOP) / 2 + 1);
  }
}

/**
 * Each step's number, on the ruler, where there is room.
 * @param {Pen} pen
 */
function drawSteps(pen) {
  for (const { number, example: { ts, dur } } of view.study ? view.study.steps : []) {
    const [left, , width] = boxOf(pen, { from: ts, to: ts + dur }, 0, 0);
    if (width < NARROWEST_STEP) continue;
    fill(pen, "accent", [xOf(ts), RULER_TOP + 2, 1, size.bottom]);
    fill(pen, "accent", [left + 2, PATH_TOP - 2, width - 4, 2]);
    if (width < NUMBERED_STEP) continue;
    fill(pen, "paper", [left + 1, RULER_TOP + 2, NUMBERED_STEP - 2, PATH_TOP - RULER_TOP - 4]);
    pen.fillStyle = colour("accent");
    pen.fillText(`step ${number}`, left + 5, (RULER_TOP + PATH_TOP) / 2 + 1, NUMBERED_STEP - 8);
  }
}

/** @param {Pen} pen */
function drawPinned(pen) {
  const { overview, tile, tileStudy } = view, span = widest();
  const label = (/** @type {number} */ _thread, /** @type {number} */ cause) =>
    tileStudy && tileStudy.causes[cause] ? tileStudy.causes[cause].text : "";
  fill(pen, "shade", [LEFT, 0, size.right, RULER_TOP]);
  if (overview) {
    overview.rows.k0.forEach(lane => drawLane(pen, overview, lane, { top: 7, height: RULER_TOP - 14, span }));
  }
  pen.lineWidth = 2;
  pen.strokeStyle = colour("accent");
  pen.strokeRect(...boxOf(pen, view, 3, RULER_TOP - 6, span));
  if (tile) {
    tile.rows.k0.forEach(lane => drawLane(pen, tile, lane, { top: PATH_TOP + 2, height: 21, span: view, label }));
  }
}

/** @param {Pen} pen @param {[number, number, number, number]} box */
function hatch(pen, [left, top, width, height]) {
  fill(pen, "paper", [left, top, width, height]);
  pen.save();
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();
  pen.beginPath();
  for (let x = left - height; x < left + width; x += 7) {
    pen.moveTo(x, top + height);
    pen.lineTo(x + height, top);
  }
  pen.lineWidth = 1;
  pen.strokeStyle = colour("warning");
  pen.stroke();
  pen.restore();
}

/** @param {Tile} tile @param {Row} row */
function labelFor(tile, row) {
  return (/** @type {number} */ id, /** @type {number} */ site) => {
    const thread = (threadRow(id) || row).thread, { name, caller } = tile.sites[site];
    if (row.type === "cpu" && thread) return `${thread.name} ${thread.tid}`;
    return caller ? `${name} · ${caller}` : name;
  };
}

/** @param {Pen} pen @param {Tile} tile @param {Row} row */
function drawRow(pen, tile, row) {
  const first = laneBox(row, 0), lanes = tile.rows[row.key];
  // With no data yet, its life would pass for time outside any call.
  if (!lanes || isOpen(row)) return;
  if (row.type !== "cpu" && !(row.thread && row.thread.tid === undefined)) {
    const known = { from: Math.max(row.life.from, tile.from), to: Math.min(row.life.to, tile.to) };
    fill(pen, "outside", boxOf(pen, known, first.top, first.height));
  }
  for (const gap of row.process ? row.process.gaps : []) hatch(pen, boxOf(pen, gap, first.top, first.height));
  for (const lane of lanes) {
    const box = { ...laneBox(row, lane.lane), span: view };
    if (lane.lane === PATH_LANE) drawLane(pen, tile, lane, { ...box, fill: colour("ink") });
    else if (lane.lane === SWITCH_LANE) drawLane(pen, tile, lane, { ...box, hasSites: true });
    else drawLane(pen, tile, lane, { ...box, hasSites: row.type !== "cpu", label: labelFor(tile, row) });
  }
  drawChart(pen, tile, row);
}

/** @param {Pen} pen */
function drawMarks(pen) {
  const range = view.brush || view.range;
  pen.lineWidth = 2;
  pen.strokeStyle = colour("accent");
  if (range) {
    const box = boxOf(pen, range, RULER_TOP - 2, size.bottom);
    fill(pen, "selection", box);
    pen.lineWidth = 1;
    pen.strokeRect(...box);
    fill(pen, "selection", boxOf(pen, range, 0, RULER_TOP, widest()));
  }
  for (const { thread, ts, dur } of [...view.tree ? view.tree.legs : [], ...view.marked ? [view.marked] : []]) {
    const row = rowShowing(thread);
    if (row) below(pen, ROWS_TOP, () => pen.strokeRect(...boxOf(pen, { from: ts, to: ts + dur }, topOf(row), row.height)));
  }
}

/** @param {number} [margin] */
export function rowsInSight(margin = 0) {
  return rowsBetween(view.scroll - margin, view.scroll + size.bottom - ROWS_TOP + margin);
}

export function drawTimeline() {
  const scroller = byId("scroller"), { tile } = view;
  if (Math.abs(scroller.scrollTop - view.scroll) >= 1) scroller.scrollTop = view.scroll;
  view.scroll = scroller.scrollTop;
  measure();
  const pen = freshContext(/** @type {HTMLCanvasElement} */ (byId("canvas")), byId("stage").clientWidth, size.bottom);
  const rows = rowsInSight();
  showLabels(rows);
  below(pen, 0, () => drawRuler(pen));
  below(pen, 0, () => drawSteps(pen));
  for (const row of rows.filter(one => one.children.length)) {
    const top = Math.max(topOf(row), ROWS_TOP), height = topOf(row) + row.height - top;
    if (isOpen(row)) fill(pen, row.type === "host" ? "rule" : "shade", [0, top, size.right, height]);
  }
  below(pen, 0, () => drawPinned(pen));
  below(pen, ROWS_TOP, () => {
    if (!tile) return;
    rows.forEach(row => drawRow(pen, tile, row));
    drawArrows(pen, tile);
  });
  below(pen, 0, () => drawMarks(pen));
  fill(pen, "rule", [0, ROWS_TOP - 1, size.right, 1]);
  byId("window").textContent = `${duration(view.to - view.from)} in view`;
  const study = view.rangeStudy || view.study;
  byId("path-label").textContent = study && study.is_request ? "Each request has its own path" :
    view.rangeStudy ? "Critical path of the range" : study && study.focus ? "Critical path of the steps" : "Critical path";
}

/** @param {string} words @param {(pen: Pen) => void} draw */
function sample(words, draw) {
  const canvas = document.createElement("canvas");
  draw(freshContext(canvas, 26, 10));
  return make("span", canvas, words);
}

export function drawLegend() {
  byId("legend").replaceChildren(
    ...Object.entries({ ...view.study && view.study.step_count ? KINDS : {}, ...MEANINGS })
      .map(([name, words]) => make("span", swatch(name), words)),
    sample("not recorded", pen => hatch(pen, [0, 0, 26, 10])),
    sample("on the critical path", pen => fill(pen, "ink", [0, 4, 26, 3])),
    ...view.outline.threads.some(thread => thread.samples) ?
      [sample("functions by share, not in order", pen => drawMixedMark(pen, 0, 5.5, 26))] : [],
    ...Object.entries(ARROW_TYPES).map(([type, { words }]) =>
      sample(words, pen => drawArrow(pen, type, { x1: 0, y1: 5, x2: 26, y2: 5 }, 1.5))));
}
