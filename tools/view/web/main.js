// SPDX-License-Identifier: Apache-2.0
import { applyTheme, isDark } from "./colours.js";
import { byId, showStatus } from "./dom.js";
import { embedded, textOf } from "./embedded.js";
import { awaitStudy, showFindings, showWithoutFindings } from "./findings.js";
import { measure } from "./geometry.js";
import { listen } from "./input.js";
import { drawLatency, listenToLatency } from "./latency.js";
import { restoreTree, search, selectEvent } from "./navigation.js";
import { keepPanelFresh } from "./panels.js";
import { after } from "./pending.js";
import { buildRows, layOutRows } from "./rows.js";
import { served } from "./served.js";
import { drawStepChart, listenToStepChart, showStep } from "./steps.js";
import { keepTileFresh, loadOverview } from "./tiles.js";
import { drawLegend, drawTimeline } from "./timeline.js";
import { changed, onChange, readUrl, view, writeUrl } from "./view.js";
import { duration, plural } from "./words.js";

/** Browsers limit how often a page may change its URL. */
const URL_DELAY_MS = 150;

let changes = 0;

function keepUrlFresh() {
  const own = ++changes;
  after(URL_DELAY_MS, () => own === changes && writeUrl());
}

function restyle() {
  applyTheme();
  drawLegend();
  changed();
}

function obeyUrl() {
  readUrl();
  Object.assign(view, { event: null, rangeStudy: null, marked: null });
  restoreTree();
  /** @type {HTMLInputElement} */ (byId("search")).value = view.text;
  restyle();
  layOutRows();
  search(view.text, 0);
  if (view.eventId) selectEvent(view.eventId);
}

function showHeading() {
  const { title, from, to, events, hosts, processes } = view.outline;
  document.title = `${title} – EEG`;
  byId("title").textContent = title;
  byId("extent").textContent = [duration(to - from), plural(events, "event", "events"),
    plural(processes.length, "process", "processes"), plural(hosts.length, "host", "hosts")].join(" · ");
}

/** @param {Study} study @param {boolean} hasOwnWindow The URL named one. */
function focusOnSteps({ focus, typical }, hasOwnWindow) {
  if (!focus || !typical) return;
  drawStepChart();
  buildRows(new Set(focus.threads));
  layOutRows();
  if (!hasOwnWindow && view.from <= view.outline.from && view.to >= view.outline.to) showStep(typical);
}

async function start() {
  const hasOwnWindow = location.hash.includes("to=");
  const data = document.getElementById("data");
  view.source = data ? embedded(await textOf(data)) : served;
  view.outline = await view.source.outline();
  showHeading();
  buildRows();
  measure();
  [keepPanelFresh, drawLatency, drawStepChart, drawTimeline, keepTileFresh, keepUrlFresh].forEach(onChange);
  obeyUrl();
  listen();
  listenToLatency();
  listenToStepChart();
  addEventListener("hashchange", obeyUrl);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle);
  byId("theme").addEventListener("click", () => {
    view.theme = isDark() ? "light" : "dark";
    restyle();
  });
  view.study = await awaitStudy(null, showWithoutFindings, () => true);
  if (!view.study) return;
  showFindings(view.study);
  drawLegend();
  focusOnSteps(view.study, hasOwnWindow);
  restoreTree();
  changed();
  // Its links may have been unknown when it was selected.
  if (view.event) selectEvent(view.eventId);
  await loadOverview();
}

addEventListener("unhandledrejection", event => showStatus(event.reason.message));
start();
