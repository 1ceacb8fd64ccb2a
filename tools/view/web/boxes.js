// SPDX-License-Identifier: Apache-2.0
// Joining samples into the boxes of a flame chart.
//
// Neighbours that share a function at a depth are one box. Where such boxes
// would be too narrow to read, a stretch of them is mixed: its samples are
// sorted by function, so that a box's width is its share and not its time.
//
//   in order   |a|b|a|a|c|a|b|a|   long_one   |
//   mixed      |    a    | b |c|   long_one   |

/** In pixels. */
const NARROW = 16, MIXED_WIDTH = 256, MIXED_WIDTH_MIN = 32;
const MIXED_RUNS_MIN = 4;

/**
 * @typedef {import("./samples.js").Sample} Sample
 * @typedef {Span & {samples: Sample[]}} Run
 * @typedef {Span & {depth: number, parent: Box | null, isMixed: boolean, parts: Sample[][]}} Box
 */

/** @param {Sample} sample @param {number} depth */
function keyAt({ path }, depth) {
  return depth < path.length ? path[depth].key : "";
}

/** @param {Box} box */
export function stepIn({ parts, depth }) {
  return parts[0][0].path[depth];
}

/** @param {Sample[]} samples */
export function countOf(samples) {
  return samples.reduce((sum, { count }) => sum + count, 0);
}

/** @param {Sample[]} samples @param {number} depth @param {number} pixel */
function runsOf(samples, depth, pixel) {
  /** @type {Run[]} */
  const runs = [];
  for (const sample of samples) {
    const run = runs[runs.length - 1];
    if (run && sample.from - run.to < pixel && keyAt(run.samples[0], depth) === keyAt(sample, depth)) {
      run.to = sample.to;
      run.samples.push(sample);
    } else {
      runs.push({ from: sample.from, to: sample.to, samples: [sample] });
    }
  }
  return runs;
}

/**
 * Each long run alone, and the narrow ones with their neighbours.
 * @param {Run[]} runs @param {number} narrow
 */
function stretchesOf(runs, narrow) {
  /** @type {Run[][]} */
  const stretches = [];
  runs.forEach((run, index) => {
    const last = runs[index - 1];
    if (last && Math.max(last.to - last.from, run.from - last.to, run.to - run.from) < narrow) {
      stretches[stretches.length - 1].push(run);
    } else {
      stretches.push([run]);
    }
  });
  return stretches;
}

/** @template Key @param {Sample[]} samples @param {(sample: Sample) => Key} keyOf */
function grouped(samples, keyOf) {
  /** @type {Map<Key, Sample[]>} */
  const groups = new Map();
  for (const sample of samples) {
    const key = keyOf(sample), group = groups.get(key);
    if (group) group.push(sample);
    else groups.set(key, [sample]);
  }
  return [...groups];
}

/** @param {Sample[]} all In order of time. @param {number} pixel Its length in time. */
export function boxesOf(all, pixel) {
  /** @type {Box[]} */
  const boxes = [];
  /** @type {Box[]} By depth. */
  const latest = [];

  /** @param {Run} run @param {Box | null} parent @param {boolean} isMixed */
  function addBox({ from, to, samples }, parent, isMixed) {
    const depth = parent ? parent.depth + 1 : 0, last = latest[depth];
    if (last && last.parent === parent && last.isMixed === isMixed && from - last.to < pixel &&
      stepIn(last).key === keyAt(samples[0], depth)) {
      last.to = to;
      last.parts.push(samples);
    } else {
      boxes.push(latest[depth] = { from, to, depth, parent, isMixed, parts: [samples] });
    }
    return latest[depth];
  }

  /** @param {Run} run @param {Box | null} parent */
  function mix({ from, to, samples }, parent) {
    const depth = parent ? parent.depth + 1 : 0, each = (to - from) / countOf(samples);
    grouped(samples, sample => keyAt(sample, depth)).filter(([key]) => key)
      .sort(([one], [other]) => one < other ? -1 : 1).reduce((left, [, group]) => {
        const share = { from: left, to: left + each * countOf(group), samples: group };
        if (share.to - share.from >= pixel / 2) mix(share, addBox(share, parent, true));
        return share.to;
      }, from);
  }

  /** @param {Run[]} runs @param {Box | null} parent */
  function mixStretch(runs, parent) {
    const end = runs[runs.length - 1].to, margin = MIXED_WIDTH * pixel / 2;
    let { from } = runs[0];
    // On a grid, so that they stay put as the window moves; and with no slivers at the ends.
    const cellOf = (/** @type {Sample} */ { to }) =>
      Math.floor(Math.min(Math.max(to, from + margin), end - margin) / (MIXED_WIDTH * pixel));
    for (const [, samples] of grouped(runs.flatMap(run => run.samples), cellOf)) {
      const { to } = samples[samples.length - 1];
      mix({ from, to, samples }, parent);
      from = to;
    }
  }

  /** @param {Sample[]} samples @param {Box | null} parent */
  function place(samples, parent) {
    const depth = parent ? parent.depth + 1 : 0;
    for (const runs of stretchesOf(runsOf(samples, depth, pixel), NARROW * pixel)) {
      if (runs.length >= MIXED_RUNS_MIN && runs[runs.length - 1].to - runs[0].from >= MIXED_WIDTH_MIN * pixel) {
        mixStretch(runs, parent);
        continue;
      }
      for (const run of runs) {
        if (keyAt(run.samples[0], depth)) place(run.samples, addBox(run, parent, false));
      }
    }
  }

  place(all, null);
  return boxes;
}
