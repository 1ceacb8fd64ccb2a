// SPDX-License-Identifier: Apache-2.0
// The chart of a training job's steps, each split by what its time went on.
import { colour } from "./colours.js";
import { byId, freshContext } from "./dom.js";
import { LEFT, size } from "./geometry.js";
import { showWindow, view } from "./view.js";
import { count, duration, plural } from "./words.js";

const HEIGHT = 132;
const TOP = 24, BOTTOM = 18, MARGIN = 10;
const BAR_WIDTH_MAX = 28;
/** Of a step, on each side of it. */
const STEP_MARGIN = 0.04;
/** In the order of enum eeg_phase: the words, the colour, and the place from the bottom. */
const PARTS = /** @type {[string, string, number][]} */ ([["input", "input", 4], ["compute", "on_cpu", 0],
  ["waiting for a rank", "locks", 3],
  ["communication", "collective", 2], ["queueing", "ready", 1], ["other", "unknown", 5]]);
const STACKING = PARTS.map((_, part) => part).sort((one, other) => PARTS[one][2] - PARTS[other][2]);

function canvas() {
  return /** @type {HTMLCanvasElement} */ (byId("steps"));
}

/** It gives way to the panel of an event or a range, which leaves the rows little room. */
function chartOf() {
  const { study } = view;
  if (!study || !study.focus || view.event || view.range) return null;
  const { from } = study.focus, steps = study.steps.filter(({ example }) => example.ts >= from);
  const numbers = steps.map(({ number }) => number), first = Math.min(...numbers), last = Math.max(...numbers);
  const longest = Math.max(...steps.map(({ example }) => example.dur));
  return {
    study, steps, first, last, longest,
    pitch: Math.min((size.right - LEFT - MARGIN) / (last - first + 1), BAR_WIDTH_MAX),
    scale: (HEIGHT - TOP - BOTTOM) / longest,
  };
}

/** @param {Episode} step */
export function showStep({ ts, dur }) {
  showWindow(ts - dur * STEP_MARGIN, ts + dur * (1 + STEP_MARGIN));
}

/** @param {CanvasRenderingContext2D} pen @param {NonNullable<ReturnType<typeof chartOf>>} chart */
function drawAxes(pen, { study, steps, first, last, longest, pitch, scale }) {
  pen.fillStyle = colour("ink");
  pen.fillText(plural(study.step_count, "step", "steps"), MARGIN, 2 * MARGIN);
  pen.fillStyle = colour("faint");
  [`p50 ${duration(study.step_p50_ns)}`, "of the first rank", "Click one to open it."]
    .forEach((line, index) => pen.fillText(line, MARGIN, 2 * MARGIN + 18 * (index + 1)));
  pen.fillText(`step ${count(first)}`, LEFT, HEIGHT - BOTTOM / 2);
  STACKING.filter(part => steps.some(({ parts }) => parts[part] * scale >= 0.5)).reduce((x, part) => {
    pen.fillStyle = colour(PARTS[part][1]);
    pen.fillRect(x, TOP / 2 - 5, 10, 10);
    pen.fillStyle = colour("faint");
    pen.fillText(PARTS[part][0], x + 14, TOP / 2);
    return x + 28 + pen.measureText(PARTS[part][0]).width;
  }, LEFT);
  pen.textAlign = "right";
  pen.fillText(count(last), LEFT + pitch * (last - first + 1), HEIGHT - BOTTOM / 2);
  for (const ns of [0, longest / 2, longest]) {
    const y = Math.round(HEIGHT - BOTTOM - ns * scale);
    pen.fillStyle = colour("faint");
    pen.fillText(ns ? duration(ns) : "0", LEFT - 6, y);
    pen.fillStyle = colour("rule");
    pen.fillRect(LEFT, y, size.right - LEFT - MARGIN, 1);
  }
}

export function drawStepChart() {
  const chart = chartOf();
  canvas().hidden = !chart;
  if (!chart) return;
  const pen = freshContext(canvas(), canvas().clientWidth, HEIGHT), { first, pitch, scale } = chart;
  const width = Math.max(pitch > 4 ? pitch - 1 : pitch, 1), middle = (view.from + view.to) / 2;
  drawAxes(pen, chart);
  for (const { number, parts, example: { ts, dur } } of chart.steps) {
    const x = LEFT + (number - first) * pitch;
    STACKING.reduce((y, part) => {
      pen.fillStyle = colour(PARTS[part][1]);
      pen.fillRect(x, y - parts[part] * scale, width, parts[part] * scale);
      return y - parts[part] * scale;
    }, HEIGHT - BOTTOM);
    pen.fillStyle = colour("accent");
    if (ts <= middle && middle < ts + dur) pen.fillRect(x - 1, HEIGHT - BOTTOM + 1, width + 2, 4);
  }
}

/**
 * The longest of those under the pointer.
 * @param {MouseEvent} event
 */
function stepAt(event) {
  const { offsetX } = event;
  const chart = chartOf();
  if (!chart) return null;
  const { first, pitch } = chart;
  return chart.steps.find(({ number }) => Math.abs(LEFT + (number - first + 0.5) * pitch - offsetX) <= Math.max(pitch / 2, 1));
}

export function listenToStepChart() {
  canvas().addEventListener("mousemove", event => {
    const step = stepAt(event);
    canvas().style.cursor = step ? "pointer" : "";
    canvas().title = step ? [`Step ${step.number}: ${duration(step.example.dur)}`,
      ...STACKING.filter(part => step.parts[part])
        .map(part => `${PARTS[part][0]} ${duration(step.parts[part])}`)].join("\n") : "";
  });
  canvas().addEventListener("click", event => {
    const step = stepAt(event);
    if (step) showStep(step.example);
  });
}
