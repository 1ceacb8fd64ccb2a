// SPDX-License-Identifier: Apache-2.0
// The answers beside the timeline: findings, causes, clocks and lacks.
import { button, byId, make, table } from "./dom.js";
import { goTo, pointAt, selectRange } from "./navigation.js";
import { treeList } from "./requests.js";
import { view } from "./view.js";
import { clockBound, duration, percent, plural } from "./words.js";

const CAUSES_SHOWN = 6;
const HOSTS_SHOWN = 12;
const STEPS_SHOWN = 3;
const TREES_SHOWN = 3;
const POLL_MS = { first: 20, longest: 500 };

/** @param {Study["findings"][number]} finding */
function findingButton({ text, example }) {
  return button(".finding", () => goTo(example), text);
}

/**
 * Waits for a study. Null if it fails or stops being wanted.
 * @param {Span | null} range @param {(part: Node) => void} showMeanwhile @param {() => boolean} isWanted
 */
export async function awaitStudy(range, showMeanwhile, isWanted) {
  for (let pause = POLL_MS.first; isWanted(); pause = Math.min(pause * 1.5, POLL_MS.longest)) {
    const reply = await view.source.study(range);
    if (!isWanted()) break;
    if ("causes" in reply) return reply;
    if ("failure" in reply) {
      showMeanwhile(make("p.warning", reply.failure));
      break;
    }
    const bar = document.createElement("progress");
    bar.value = reply.progress;
    showMeanwhile(make("div", ...(reply.findings || []).map(findingButton),
      make("p.faint", reply.findings ? "Adding up the calls…" : "Finding the critical path…"), bar));
    await new Promise(resolve => setTimeout(resolve, pause));
  }
  return null;
}

/**
 * The caller that tells a cause from another of the same words.
 * @param {Cause} cause @param {Cause[]} causes
 */
function distinction(cause, causes) {
  const twin = causes.find(other => other !== cause && other.text === cause.text && other.who === cause.who);
  const caller = twin && cause.stack.find((frame, depth) => !twin.stack[depth] || twin.stack[depth].function !== frame.function);
  return caller ? `, under ${caller.function}` : "";
}

/** @param {Study} study @param {number} limit */
export function causeList(study, limit) {
  const shown = study.causes.slice(0, limit).map(cause => {
    const share = cause.ns / study.path_ns, bar = make("span");
    bar.style.width = `${100 * share}%`;
    bar.style.background = `var(--${view.outline.activities[cause.activity]})`;
    return button(".cause", () => pointAt(cause.example),
      make("div.figures", make("b", percent(share)), make("div.bar", bar), make("span.faint", duration(cause.ns))),
      make("div", cause.text), make("div.faint", cause.who + distinction(cause, study.causes)));
  });
  const rest = study.cause_count - shown.length;
  return [...shown, ...rest ? [make("p.faint", `and ${plural(rest, "smaller cause", "smaller causes")}`)] : []];
}

/** @param {Study} study */
export function doubtList(study) {
  const sampled = `The path has too many steps to keep, so it is drawn from a sample every ${duration(study.grain_ns)}. ` +
    "Its totals are exact. Select a range to see every step.";
  return [...study.uncertainty.map(({ text }) => text), ...study.grain_ns ? [sampled] : []].map(text => make("p.lack", text));
}

/** @param {Study} study */
function stepList({ steps, step_count, step_p50_ns }) {
  if (!step_count) return [];
  return [make("h2", `The slowest of ${plural(step_count, "step", "steps")}, p50 ${duration(step_p50_ns)}`),
    ...steps.slice(0, STEPS_SHOWN).map(({ number, example }) =>
      button(".link.step", () => goTo(example), `Step ${number} `, make("span.faint", duration(example.dur))))];
}

function clockTable() {
  const { hosts } = view.outline;
  if (hosts.length === 1) return [];
  return [make("h2", "Clocks"),
    table(["host", "offset", "error bound"],
      hosts.slice(0, HOSTS_SHOWN).map(host => [host.name, host.offset_ns ? duration(host.offset_ns) : "", clockBound(host)])),
    ...hosts.length > HOSTS_SHOWN ? [make("p.faint", "The other hosts' bounds are on their rows.")] : []];
}

/** @param {Lack[]} lacks */
function lackList(lacks) {
  return [make("h2", "What the trace lacks"),
    ...(lacks.length ? lacks : [{ text: "Nothing that could be detected." }]).map(({ text }) => make("p.lack", text))];
}

/** @param {Node} part */
export function showWithoutFindings(part) {
  byId("answers").replaceChildren(make("h2", "Findings"), part, ...clockTable(), ...lackList(view.outline.lacks));
}

/** @param {Study} study */
export function showFindings(study) {
  const findings = study.findings.map(findingButton);
  byId("answers").replaceChildren(
    make("h2", "Findings"), ...findings.length ? findings : [make("p.faint", "Nothing stands out.")],
    ...stepList(study), ...treeList(study, TREES_SHOWN),
    make("h2", `Top causes of ${study.is_request ? "the average request's " : study.focus ? "the steps' " : ""}` +
      duration(study.path_ns)),
    ...causeList(study, CAUSES_SHOWN),
    button(".summary", () => selectRange(view.outline), "Summary and flame graph"),
    ...clockTable(), ...lackList(study.lacks), ...doubtList(study));
}
