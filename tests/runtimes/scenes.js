/* SPDX-License-Identifier: Apache-2.0 */
// Tests find the lines that matter by their comments.
const crypto = require("crypto");
const fs = require("fs/promises");
const timers = require("timers/promises");

const cell = new Int32Array(new SharedArrayBuffer(4));
let sink = 1;

function pause(really) {
  sink++;
  if (really) Atomics.wait(cell, 0, 0, 20); // pause
}

class Layer {
  middle(really) {
    sink++;
    pause(really); // middle
  }
}

const layer = new Layer();
const größer = (really) => {
  sink++;
  layer.middle(really); // outer
};

function mix(value, rounds) { // mix
  for (let i = 0; i < rounds; i++) value = (value * 31 + i) % 1000003; // mix
  return value; // mix
}

function light(value) {
  return mix(value, 1000); // light
}

function heavy(value) {
  return mix(value, 3000); // heavy
}

function tidy() {
  gc(); // tidy
}

async function slowBackend() {
  await timers.setTimeout(1500); // backend
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const scenes = {
  async helper() {
    await sleep(1500); // helper
    console.log("done");
  },
  hash() {
    crypto.pbkdf2Sync("secret", "salt", 2000000, 32, "sha512"); // hash
  },
  // Waits while it is interpreted, and again at each tier of compilation.
  tiers() {
    for (let round = 0; round < 8; round++) {
      for (let i = 0; i < 7 ** round; i++) {
        größer(i === 0); // tiers
      }
    }
  },
  compute() {
    for (let i = 0; i < 40000; i++) sink = light(sink) + heavy(sink);
  },
  collect() {
    const kept = Array.from({ length: 1000000 }, (_, i) => ({ i }));
    for (let i = 0; i < 25; i++) tidy();
    sink = kept.length;
  },
  async timer() {
    clearTimeout(setTimeout(() => {}, 700));
    const beat = setInterval(() => sink++, 37);
    await timers.setTimeout(30);
    await slowBackend();
    clearInterval(beat);
    console.log("done");
  },
  async pool() {
    await fs.stat(".");
    await timers.setTimeout(20);
    crypto.pbkdf2("secret", "salt", 2000000, 32, "sha512", () => {}); // pool
  },
};

scenes[process.argv[2]]();
