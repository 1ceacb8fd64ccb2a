// SPDX-License-Identifier: Apache-2.0
// Request trees: the list of the slowest, and one opened beside the timeline.
import { button, make } from "./dom.js";
import { openTree, pointAt } from "./navigation.js";
import { view } from "./view.js";
import { duration, plural } from "./words.js";

const INDENT_PX = 14;

/** @param {RequestRow} row */
export function requestWords({ name, service }) {
  return name ? `${name} at ${service}` : service;
}

/** @param {Tree} tree @param {Tree[]} trees */
function treeButton(tree, trees) {
  return button(tree === view.tree ? ".link.request.chosen" : ".link.request", () => openTree(tree, trees),
    make("b", duration(tree.rows[0].dur)), ` ${requestWords(tree.rows[0])}`);
}

/** @param {Study} study @param {number} limit */
export function treeList({ trees, tree_count }, limit) {
  if (!tree_count) return [];
  return [make("h2", `The slowest of ${plural(tree_count, "request", "requests")}`),
    ...trees.slice(0, limit).map(tree => treeButton(tree, trees))];
}

/** @param {Episode} part @param {Episode} whole @param {string} tag */
function stretch(part, whole, tag) {
  const bar = make(tag), length = Math.max(whole.dur, 1);
  bar.style.left = `${100 * (part.ts - whole.ts) / length}%`;
  bar.style.width = `${100 * part.dur / length}%`;
  return bar;
}

/** @param {RequestRow} row */
function remarks({ link, failed, behind, queued_ns, tags }) {
  return [link === "inferred" && "parent inferred", link === "ambiguous" && "parent unknown", failed && "failed",
    behind && `queued ${duration(queued_ns)} behind ${behind}`,
    ...Object.entries(tags).map(([key, value]) => `${key}=${value}`)].filter(Boolean).join(", ");
}

/** @param {Tree} tree @param {RequestRow} row */
function waterfallRow(tree, row) {
  const [root] = tree.rows, legs = tree.legs.filter(leg => leg.request === row.id);
  const name = make("div", requestWords(row), make("span.faint", ` ${remarks(row)}`));
  name.style.paddingLeft = `${row.depth * INDENT_PX}px`;
  return button(".fall", () => pointAt(row), name, make("span", duration(row.dur)),
    make("div.track", stretch(row, root, "span"), ...legs.map(leg => stretch(leg, root, `span.${leg.part}`))));
}

/** @param {Tree} tree */
export function treeColumns(tree) {
  const rest = tree.size - tree.rows.length;
  const key = [["service", "serving"], ["queue", "on its way, or queued"], ["return", "answer on its way"]]
    .flatMap(([part, words]) => [make(`span.swatch.${part}`), ` ${words} `]);
  return [
    make("div.requests", ...view.trees.map(other => treeButton(other, view.trees))),
    make("div.waterfall", ...tree.rows.map(row => waterfallRow(tree, row)),
      ...rest ? [make("p.faint", `and ${plural(rest, "more request", "more requests")}`)] : [],
      make("p.faint", "Its critical path, also outlined on the timeline: ", ...key)),
  ];
}
