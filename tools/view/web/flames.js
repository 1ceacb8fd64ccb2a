// SPDX-License-Identifier: Apache-2.0
// A flame graph, with callers above their callees.
import { button, make } from "./dom.js";
import { duration, percent } from "./words.js";

const FLAME_HEIGHT = 18;
const SMALLEST_SHARE = 0.004;
const WIDE_SHARE = 0.3;
const OWN_ROWS = 3;

/** @typedef {{name: string, ns: number, parent: Call | null, callees: Map<string, Call>}} Call */

/** @param {Flame[]} flames */
function treeOf(flames) {
  /** @type {Call} */
  const root = { name: "all", ns: 0, parent: null, callees: new Map() };
  for (const { ns, frames } of flames) {
    let call = root;
    root.ns += ns;
    for (const name of [...frames].reverse()) {
      const callee = call.callees.get(name) || { name, ns: 0, parent: call, callees: new Map() };
      call.callees.set(name, callee);
      callee.ns += ns;
      call = callee;
    }
  }
  return root;
}

/**
 * Frames that do nothing but call the next share a row, but for the last few.
 * @param {Call} call
 */
function trunkOf(call) {
  const trunk = [call];
  for (let [callee] = call.callees.values(); callee && callee.ns === call.ns; [callee] = callee.callees.values()) {
    trunk.push(callee);
  }
  return trunk.slice(0, Math.max(trunk.length - OWN_ROWS, 1));
}

/**
 * Clicking a frame spreads it out; clicking the top one goes back.
 * @param {Flame[]} flames
 */
export function flameGraph(flames) {
  const root = treeOf(flames), graph = make("div.flames");

  /** @param {Call} top */
  function show(top) {
    let deepest = 0;
    /** @param {Call} call @param {number} before @param {number} depth */
    function place(call, before, depth) {
      if (call.ns < top.ns * SMALLEST_SHARE) return;
      const trunk = depth && call.ns > top.ns * WIDE_SHARE ? trunkOf(call) : [call], last = trunk[trunk.length - 1];
      const name = trunk.length > 1 ? `${call.name} › ${trunk.length > 2 ? "… › " : ""}${last.name}` : call.name;
      const flame = button(call.callees.size ? ".flame" : ".flame.leaf", () => show(call === top ? root : call), name);
      flame.title = `${trunk.map(one => one.name).join(" › ")}: ${duration(call.ns)}, ${percent(call.ns / root.ns)}`;
      Object.assign(flame.style, {
        left: `${100 * before / top.ns}%`, width: `${100 * call.ns / top.ns}%`, top: `${depth * FLAME_HEIGHT}px`,
      });
      graph.append(flame);
      deepest = Math.max(deepest, depth);
      [...last.callees.values()].sort((one, other) => other.ns - one.ns).reduce((left, callee) => {
        place(callee, left, depth + 1);
        return left + callee.ns;
      }, before);
    }
    graph.replaceChildren();
    place(top, 0, 0);
    graph.style.height = `${(deepest + 1) * FLAME_HEIGHT}px`;
  }

  if (root.ns) show(root);
  return root.ns ? graph : make("p.faint", "No time to show.");
}
