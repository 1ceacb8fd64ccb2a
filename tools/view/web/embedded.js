// SPDX-License-Identifier: Apache-2.0
// The trace as `eeg-view --html` saves it: one tile, its events and their links.
import { EVENT_SIZE } from "./geometry.js";
import { tame } from "./words.js";

const ARROWS_MAX = 250;
const PARTIAL = {
  kind: "page",
  text: "This page holds only the events that are long enough to be seen in it. " +
    "Save a shorter window, with --from and --to, to keep them all.",
};

/** @param {Element} script It holds the JSON as it is, or deflated and in base 64. */
export async function textOf(script) {
  const text = script.textContent || "";
  if (script.getAttribute("type") === "application/json") return text;
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  const { DecompressionStream } = /** @type {any} */ (window);
  return new Response(/** @type {any} */ (new Blob([bytes]).stream()).pipeThrough(new DecompressionStream("deflate"))).text();
}

/** @param {string} json @returns {Source} */
export function embedded(json) {
  /** @type {{is_whole: boolean, outline: Outline, study: Study, tile: Tile,
   *   events: TraceEvent[], stacks: Record<number, Frame[]>, links: Arrow[]}} */
  const data = json.includes("\\u") ? JSON.parse(json, tame) : JSON.parse(json);
  // Starts and ids are saved as differences, and the times of spans only in the tile.
  data.events.forEach((event, index) => {
    if (index) Object.assign(event, { id: event.id + data.events[index - 1].id, ts: event.ts + data.events[index - 1].ts });
  });
  for (const { events: numbers } of Object.values(data.tile.rows).flat()) {
    for (let at = EVENT_SIZE; at < numbers.length; at += EVENT_SIZE) {
      numbers[at] += numbers[at - EVENT_SIZE];
      numbers[at + EVENT_SIZE - 1] += numbers[at - 1];
    }
  }
  const events = new Map(data.events.map(event => [event.id, event]));
  for (const { events: numbers } of Object.entries(data.tile.rows).flatMap(([key, lanes]) => key[0] === "t" ? lanes : [])) {
    for (let at = 0; at < numbers.length; at += EVENT_SIZE) {
      const event = events.get(numbers[at + EVENT_SIZE - 1]);
      if (event && event.kind === "span" && !event.dur) Object.assign(event, { ts: numbers[at], dur: numbers[at + 1] });
    }
  }
  data.events.sort((one, other) => one.ts - other.ts || one.id - other.id);
  if (!data.is_whole) data.study.lacks.unshift(PARTIAL);

  return {
    outline: async () => data.outline,
    study: async range => range ?
      { failure: "A saved page cannot analyse a range. Open the trace itself with eeg-view." } : data.study,
    async tile({ from, column_ns, columns }) {
      const within = (/** @type {number} */ ts) => ts >= from && ts <= from + column_ns * columns;
      const arrows = data.links.filter(link => within(link.ts) || within(link.ts + link.dur));
      return { ...data.tile, blur_ns: 0, arrows: arrows.length <= ARROWS_MAX ? arrows : null };
    },
    async event(id) {
      const event = events.get(id);
      const links = data.links.filter(link => link.from === id || link.to === id);
      return event ? { ...event, stack: data.stacks[event.site], links } : null;
    },
    async cause(id) {
      const event = events.get(id);
      const earlier = data.links.filter(link => event && (link.to === id ||
        (link.to_thread === event.row && link.to < id && link.ts + link.dur <= event.ts)));
      return earlier.sort((one, other) => one.to - other.to || one.ts - other.ts).pop() || null;
    },
    async search({ text, backwards, ts, id }) {
      const has = (/** @type {string} */ name) => name.toLowerCase().includes(text.toLowerCase());
      const sites = new Set(Object.keys(data.stacks).map(Number).filter(site =>
        has(data.tile.sites[site].name) || data.stacks[site].some(frame => has(frame.function))));
      const beyond = data.events.filter(event => sites.has(event.site) &&
        Math.sign(event.ts - ts || event.id - id) === (backwards ? -1 : 1));
      const found = backwards ? beyond.pop() : beyond[0];
      return { sites: [...sites], id: found ? found.id : 0 };
    },
  };
}
