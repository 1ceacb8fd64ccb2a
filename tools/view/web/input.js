// SPDX-License-Identifier: Apache-2.0
// The mouse and the keys.
import { byId } from "./dom.js";
import { LEFT, PATH_TOP, ROWS_TOP, RULER_TOP, size, spanAt, timeAt } from "./geometry.js";
import * as go from "./navigation.js";
import { hideTip, pick, rowAt, showTip } from "./picking.js";
import { canToggle, toggle } from "./rows.js";
import { changed, showWindow, view } from "./view.js";

const DRAG_MIN = 4;
/** What a key does when pressed, and then each second that it is held. */
const ZOOM_STEP = 0.25, ZOOM_RATE = 4, PAN_STEP = 0.08, PAN_RATE = 1.2;
const REPEAT_DELAY_MS = 120;
const SCROLL_STEP = 48;

/** @typedef {{x: number, y: number}} Point */

/** @type {Point | null} */
let pointer = null;
/** @type {(Point & {last: Point, selects: boolean, hasMoved: boolean}) | null} */
let drag = null;
/** @type {Map<string, number>} Keys that are down, and since when. */
const held = new Map();

/** @param {MouseEvent} event */
function pointOf(event) {
  const { left, top } = byId("stage").getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** @param {number} pixels */
function scrollBy(pixels) {
  view.scroll = Math.max(view.scroll + pixels, 0);
  changed();
}

/** @param {Point} point */
function click({ x, y }) {
  const row = rowAt(y), picked = pick(x, y);
  if (y < RULER_TOP) {
    go.panBy((timeAt(x, spanAt(y)) - (view.from + view.to) / 2) / (view.to - view.from));
  } else if (!picked) {
    if (row && canToggle(row) && (x < LEFT || !row.thread)) toggle(row);
    else if (x >= LEFT) go.clearSelection();
  } else if (picked.type === "event") {
    go.selectEvent(picked.id);
  } else if (picked.type === "crowd" || (picked.type === "frame" && picked.box.isMixed)) {
    go.zoomBy(0.1, timeAt(x));
  } else if (picked.type === "arrow") {
    const { type, from, from_thread, since, ts, dur } = picked.arrow;
    if (type === "delay") go.pointAt({ thread: from_thread, ts: since, dur: ts + dur - since });
    else go.follow(from);
  } else if (picked.type !== "gap") {
    go.pointAt({ thread: picked.thread, ts: picked.ts, dur: picked.dur });
  }
}

/** @param {PointerEvent} event */
function press(event) {
  const point = pointOf(event);
  if (event.button || point.x > size.right || (point.x < LEFT && point.y < ROWS_TOP)) return;
  drag = { ...point, last: point, selects: event.shiftKey || point.y < PATH_TOP, hasMoved: false };
  byId("stage").setPointerCapture(event.pointerId);
  hideTip();
}

/** @param {PointerEvent} event */
function move(event) {
  const point = pointer = pointOf(event);
  if (!drag) {
    const picked = pick(point.x, point.y);
    byId("stage").style.cursor = picked ? "pointer" : point.x >= LEFT && point.y < PATH_TOP ? "col-resize" : "";
    return showTip(picked, event);
  }
  drag.hasMoved = drag.hasMoved || Math.hypot(point.x - drag.x, point.y - drag.y) >= DRAG_MIN;
  if (!drag.hasMoved) return;
  if (drag.selects) {
    const span = spanAt(drag.y), ends = [timeAt(drag.x, span), timeAt(point.x, span)];
    view.brush = { from: Math.min(...ends), to: Math.max(...ends) };
    changed();
  } else {
    go.panBy((drag.last.x - point.x) / (size.right - LEFT));
    scrollBy(drag.last.y - point.y);
  }
  drag.last = point;
}

function release() {
  const { brush } = view;
  if (drag && !drag.hasMoved) click(drag);
  else if (drag && brush && drag.y < RULER_TOP) showWindow(brush.from, brush.to);
  else if (brush) go.selectRange(brush);
  drag = view.brush = null;
  changed();
}

/** @param {WheelEvent} event */
function turn(event) {
  const { x } = pointOf(event), scale = event.deltaMode ? 30 : 1;
  if (x < LEFT || x > size.right) return;
  event.preventDefault();
  hideTip();
  if (event.shiftKey) scrollBy((event.deltaY || event.deltaX) * scale);
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) go.panBy(event.deltaX * scale / (size.right - LEFT));
  else go.zoomBy(Math.exp(event.deltaY * scale * (event.ctrlKey ? 0.01 : 0.003)), timeAt(x));
}

/** @param {string} code @param {number} zoom @param {number} pan */
function fly(code, zoom, pan) {
  const x = pointer && pointer.x >= LEFT ? pointer.x : (LEFT + size.right) / 2;
  hideTip();
  if (code === "KeyW" || code === "KeyS") go.zoomBy(Math.exp(code === "KeyW" ? -zoom : zoom), timeAt(x));
  else go.panBy(code === "KeyA" ? -pan : pan);
}

/** @param {number} last */
function keepFlying(last) {
  requestAnimationFrame(now => {
    const seconds = Math.max(0, Math.min(now - last, 100)) / 1000;
    for (const [code, since] of held) {
      if (now - since > REPEAT_DELAY_MS) fly(code, ZOOM_RATE * seconds, PAN_RATE * seconds);
    }
    if (held.size) keepFlying(now);
  });
}

function showHelp() {
  /** @type {HTMLDialogElement} */ (byId("help")).showModal();
}

/** @type {Record<string, () => void>} */
const ACTIONS = {
  b: go.followBack,
  B: go.retrace,
  f: go.zoomToSelection,
  0: go.showWhole,
  "/": () => byId("search").focus(),
  "?": showHelp,
  Escape: go.clearSelection,
  ArrowUp: () => scrollBy(-SCROLL_STEP),
  ArrowDown: () => scrollBy(SCROLL_STEP),
  ArrowLeft: () => go.panBy(-PAN_STEP),
  ArrowRight: () => go.panBy(PAN_STEP),
};

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const isBusy = event.target === byId("search") || byId("help").hasAttribute("open");
  if (isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
  if (/^Key[WASD]$/.test(event.code)) {
    if (held.has(event.code)) return;
    if (!held.size) keepFlying(performance.now());
    held.set(event.code, performance.now());
    fly(event.code, ZOOM_STEP, PAN_STEP);
  } else if (ACTIONS[event.key]) {
    event.preventDefault();
    ACTIONS[event.key]();
  }
}

function listenToSearch() {
  const box = /** @type {HTMLInputElement} */ (byId("search"));
  box.addEventListener("keydown", event => {
    if (event.key === "Enter") go.search(box.value.trim(), event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    event.preventDefault();
    box.blur();
  });
  box.addEventListener("input", () => box.value || go.search("", 0));
}

export function listen() {
  const stage = byId("stage"), scroller = byId("scroller");
  stage.addEventListener("pointerdown", press);
  stage.addEventListener("pointermove", move);
  stage.addEventListener("pointerup", release);
  stage.addEventListener("pointerleave", () => {
    pointer = null;
    hideTip();
  });
  stage.addEventListener("wheel", turn, { passive: false });
  scroller.addEventListener("scroll", () => scrollBy(scroller.scrollTop - view.scroll));
  addEventListener("keydown", pressKey);
  addEventListener("keyup", event => held.delete(event.code));
  addEventListener("blur", () => held.clear());
  byId("whole").addEventListener("click", go.showWhole);
  byId("keys").addEventListener("click", showHelp);
  new ResizeObserver(changed).observe(stage);
  listenToSearch();
}
