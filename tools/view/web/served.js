// SPDX-License-Identifier: Apache-2.0
// The trace as eeg-view serves it.
import { pending } from "./pending.js";
import { tame } from "./words.js";

/** @param {string} route @param {Record<string, string | number>} parameters */
async function fetchReply(route, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).map(([name, value]) => [name, String(value)]));
  const response = await fetch(`api/${route}?${query}`).catch(() => {
    throw new Error("eeg-view has stopped; start it again and open its new URL");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  // The server escapes every character that needs taming.
  return text.includes("\\u") ? JSON.parse(text, tame) : JSON.parse(text);
}

/** @type {typeof fetchReply} */
const ask = (route, parameters) => pending(fetchReply(route, parameters));

/** @param {Span | null} range */
function rangeFields(range) {
  return { range_from: range ? range.from : 0, range_to: range ? range.to : 0 };
}

/** @type {Source} */
export const served = {
  outline: () => ask("outline", {}),
  study: range => ask("study", rangeFields(range)),
  tile: ({ range, ...rest }) => ask("tile", { ...rest, ...rangeFields(range) }),
  event: id => ask("event", { id }),
  cause: id => ask("cause", { id }),
  async search(search) {
    let found = await ask("search", search);
    while (found.skip) found = await ask("search", { ...search, skip: found.skip });
    return found;
  },
};
