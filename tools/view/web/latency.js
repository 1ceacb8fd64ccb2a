// SPDX-License-Identifier: Apache-2.0
// The plot of requests' latency over time, above the timeline and on its axis.
import { colour } from "./colours.js";
import { byId, freshContext } from "./dom.js";
import { LEFT, size, xOf } from "./geometry.js";
import { openTree } from "./navigation.js";
import { requestWords } from "./requests.js";
import { view } from "./view.js";
import { count, duration, plural } from "./words.js";

const HEIGHT = 132;
const MARGIN = 10;
const DOT = 2.5;
const REACH = 10;

function canvas() {
  return /** @type {HTMLCanvasElement} */ (byId("latency"));
}

/** It gives way to the panel of an event or a range, which leaves the rows little room. */
function plotOf() {
  return !view.event && !view.range && view.study && view.study.plot && view.study.plot.leads ? view.study.plot : null;
}

/** @param {Plot} plot A logarithmic scale, over whole powers of ten. */
function scaleOf({ trees }) {
  const powers = trees.map(({ rows }) => Math.log10(Math.max(rows[0].dur, 1)));
  const low = Math.floor(Math.min(...powers)), high = Math.floor(Math.max(...powers)) + 1;
  const yOf = (/** @type {number} */ ns) =>
    HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * (Math.log10(Math.max(ns, 1)) - low) / (high - low);
  return { low, high, yOf };
}

/** @param {CanvasRenderingContext2D} pen @param {Plot} plot */
function drawCaption(pen, plot) {
  const lines = [`${plural(plot.count, "request", "requests")}`, `p50 ${duration(plot.p50_ns)}, p99 ${duration(plot.p99_ns)}`,
    ...plot.trees.length < plot.count ? [`${count(plot.trees.length)} shown, rare ones first`] : [], "Click one to open it."];
  pen.fillStyle = colour("ink");
  pen.fillText(`Latency of ${plot.service}`, MARGIN, 2 * MARGIN, LEFT - 7 * MARGIN);
  pen.fillStyle = colour("faint");
  lines.forEach((line, index) => pen.fillText(line, MARGIN, 2 * MARGIN + 18 * (index + 1), LEFT - 7 * MARGIN));
}

export function drawLatency() {
  const plot = plotOf();
  canvas().hidden = !plot;
  if (!plot) return;
  const pen = freshContext(canvas(), canvas().clientWidth, HEIGHT), { low, high, yOf } = scaleOf(plot);
  drawCaption(pen, plot);
  pen.textAlign = "right";
  for (let power = low; power <= high; power++) {
    pen.fillStyle = colour("rule");
    pen.fillRect(LEFT, Math.round(yOf(10 ** power)), size.right - LEFT, 1);
    pen.fillStyle = colour("faint");
    pen.fillText(duration(10 ** power), LEFT - 6, yOf(10 ** power));
  }
  for (const { rows: [root] } of plot.trees) {
    const x = xOf(root.ts), isOpen = view.tree && view.tree.rows[0].id === root.id;
    if (x < LEFT || x > size.right) continue;
    pen.globalAlpha = isOpen ? 1 : 0.6;
    pen.fillStyle = colour(isOpen ? "ink" : root.failed ? "locks" : "messages");
    pen.beginPath();
    pen.arc(x, yOf(root.dur), isOpen ? 2 * DOT : DOT, 0, 2 * Math.PI);
    pen.fill();
  }
}

/** @param {MouseEvent} event */
function treeAt({ offsetX, offsetY }) {
  const plot = plotOf();
  if (!plot || offsetX < LEFT - REACH) return null;
  const { yOf } = scaleOf(plot);
  const distance = (/** @type {Tree} */ { rows: [root] }) => Math.hypot(xOf(root.ts) - offsetX, yOf(root.dur) - offsetY);
  const nearest = plot.trees.reduce((one, other) => distance(other) < distance(one) ? other : one);
  return distance(nearest) <= REACH ? nearest : null;
}

export function listenToLatency() {
  canvas().addEventListener("mousemove", event => {
    const tree = treeAt(event);
    canvas().style.cursor = tree ? "pointer" : "";
    canvas().title = tree ? `${duration(tree.rows[0].dur)} ${requestWords(tree.rows[0])}` : "";
  });
  canvas().addEventListener("click", event => {
    const tree = treeAt(event);
    if (tree && view.study) openTree(tree, view.study.trees);
  });
}
