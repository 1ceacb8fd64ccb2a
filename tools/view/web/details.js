// SPDX-License-Identifier: Apache-2.0
// One event: its arguments, its stack, and what it woke or was woken by.
import { ARROW_TYPES } from "./arrows.js";
import { button, make } from "./dom.js";
import { follow } from "./navigation.js";
import { threadWords } from "./rows.js";
import { view } from "./view.js";
import { duration, moment, whereabouts } from "./words.js";

/** Fields that are shown elsewhere. */
const NO_ARGUMENTS = ["id", "kind", "name", "host", "pid", "tid", "thread", "ts", "dur", "row", "site", "stack", "links"];
const BRIEF_FRAMES = 5;

/** @param {Frame[]} frames */
export function stackList(frames) {
  return make("ol.stack", ...frames.map(frame => make("li", frame.function, " ", make("span.faint", whereabouts(frame)))));
}

/** @param {TraceEvent} event @returns {[string, unknown][]} */
function argumentsOf(event) {
  return Object.entries(event).filter(([name]) => !NO_ARGUMENTS.includes(name));
}

/** @param {[string, unknown][]} fields */
function fieldList(fields) {
  return make("dl", ...fields.flatMap(([name, value]) =>
    [make("dt", name.replace(/_/g, " ")), make("dd", Array.isArray(value) ? value.join(" × ") : String(value))]));
}

/** @param {TraceEvent} event @param {Arrow} link */
async function describeLink(event, link) {
  const isInto = link.to === event.id, { into, onward } = ARROW_TYPES[link.type];
  const id = isInto ? link.from : link.to, other = await view.source.event(id);
  const what = other ? other.name + (other.stack.length ? ` in ${other.stack[0].function}` : "") : "an event";
  return {
    id,
    parts: [`${isInto ? into : onward} `, make("b", what), " ",
      make("span.faint", `${threadWords(isInto ? link.from_thread : link.to_thread)}, ${duration(link.dur)}`)],
  };
}

/** @param {number} id */
export async function describeBriefly(id) {
  const event = await view.source.event(id);
  if (!event) return [];
  const links = await Promise.all(event.links.filter(link => link.to === id).slice(0, 2).map(link => describeLink(event, link)));
  return [make("b", event.name), make("span", ` ${duration(event.dur)}`), fieldList(argumentsOf(event)),
    ...links.map(({ parts }) => make("p", ...parts)), stackList(event.stack.slice(0, BRIEF_FRAMES))];
}

/** @param {TraceEvent} event */
async function linkColumn(event) {
  const links = await Promise.all(event.links.map(link => describeLink(event, link)));
  const isWoken = event.links.some(link => link.to === event.id);
  const hint = !view.study ? "The links are still being found." :
    isWoken ? "Press B to go back to what woke it." : "Nothing woke it. Press B for what last woke its thread.";
  return make("div.links", make("h2", "Links"),
    ...links.map(({ id, parts }) => button(".link", () => follow(id), ...parts)), make("p.faint", hint));
}

/** @param {TraceEvent} event */
export async function eventColumns(event) {
  return [
    make("div", make("h2", "Arguments"),
      fieldList([["start", moment(event.ts, 1)], ...argumentsOf(event), ["event", `#${event.id}, ${event.kind}`]])),
    await linkColumn(event),
    make("div", make("h2", "Stack"), event.stack.length ? stackList(event.stack) : make("p.faint", "It has none.")),
  ];
}
