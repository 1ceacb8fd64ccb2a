// SPDX-License-Identifier: Apache-2.0
// Keeping a tile at hand for the rows and the window in sight.
import { byId } from "./dom.js";
import { LEFT, size } from "./geometry.js";
import { after } from "./pending.js";
import { isOpen } from "./rows.js";
import { rowsInSight } from "./timeline.js";
import { changed, view, widest } from "./view.js";

const COLUMN_WIDTH = 2;
const COLUMNS_MAX = 4096;
const ROWS_MAX = 500;
/** On each side, so that small moves show something at once. */
const MARGIN = 0.15;
const ROW_MARGIN = 120;
const REST_MS = 400;
const FULL_EFFORT = 5;

let asked = "";
let isAsking = false;
let loads = 0;

/** @param {Span} span @param {string[]} keys @returns {TileQuery} */
function queryFor(span, keys) {
  const length = span.to - span.from;
  const column_ns = Math.ceil(length * COLUMN_WIDTH / (size.right - LEFT));
  return {
    // On a grid, so that columns do not shimmer as the window moves.
    from: Math.floor((span.from - length * MARGIN) / column_ns) * column_ns,
    column_ns,
    columns: Math.min(Math.ceil(length * (1 + 2 * MARGIN) / column_ns) + 1, COLUMNS_MAX),
    rows: ["k0", ...keys.slice(0, ROWS_MAX)].join(),
    effort: 1,
    range: view.rangeStudy && view.range,
  };
}

/** @param {TileQuery} query */
async function load(query) {
  const study = view.rangeStudy || view.study;
  const own = ++loads;
  isAsking = true;
  try {
    view.tile = await view.source.tile(query);
  } finally {
    isAsking = false;
  }
  view.tileStudy = study;
  changed();
  if (query.effort === 1 && view.tile.blur_ns > 2 * query.column_ns) {
    after(REST_MS, () => own === loads && load({ ...query, effort: FULL_EFFORT }));
  }
}

export function keepTileFresh() {
  const query = queryFor(view, rowsInSight(ROW_MARGIN).filter(row => !isOpen(row) && row.type !== "others").map(row => row.key));
  const wanted = JSON.stringify([query, Boolean(view.study)]);
  const isFresh = wanted === asked;
  byId("stage").setAttribute("aria-busy", String(isAsking || !isFresh));
  if (isFresh || isAsking) return;
  asked = wanted;
  load(query);
}

export async function loadOverview() {
  view.overview = await view.source.tile({ ...queryFor(widest(), []), range: null });
  changed();
}
