/* SPDX-License-Identifier: Apache-2.0 */
// Rounds of collection, deoptimisation, new code and new threads. Each prints one sum.
const events = require("events");
const timers = require("timers/promises");
const { Worker, isMainThread, parentPort } = require("worker_threads");

const SHAPES = [(i) => ({ a: i }), (i) => ({ b: 1, a: i + 0.5 }), (i) => ({ a: `${i}` })];

async function work() {
  let sum = 0;
  for (let part = 0; part < 6; part++) {
    const step = new Function("item", `return (Number(item.a) * 31 + ${part}) % 1001 // ${Math.random()}`);
    const descend = (item, depth) => (depth ? descend(item, depth - 1) + 1 : step(item));
    const garbage = [];
    for (let i = 0; i < 60000; i++) {
      garbage.push(SHAPES[Math.floor(i / 20000)](i));
      sum += descend(garbage[i], i % 20);
    }
    sum += JSON.stringify(garbage.slice(0, 5000)).replace(/\d+/g, (digits) => digits.length).length;
    await timers.setTimeout(1);
  }
  return sum;
}

async function main() {
  const end = Date.now() + 1000 * Number(process.argv[2]);
  do {
    const [[theirs], own] = await Promise.all([events.once(new Worker(__filename), "message"), work()]);
    globalThis.gc?.();
    console.log(`sum ${theirs + own}`);
  } while (Date.now() < end);
}

if (isMainThread) main();
else work().then((sum) => parentPort.postMessage(sum));
