/* SPDX-License-Identifier: Apache-2.0 */
// shop.py for Node. Usage: shop.js STYLE PORT REDIS_PORT
const crypto = require("crypto");
const http = require("http");
const net = require("net");
const timers = require("timers/promises");
const util = require("util");

const [style, port, redisPort] = process.argv.slice(2);
const digest = util.promisify(crypto.pbkdf2);
const waiting = [];

// One connection, on which calls are pipelined, as Node's clients of Redis do.
const store = net.connect({ host: "127.0.0.1", port: Number(redisPort), noDelay: true });
let rest = "";
store.on("data", (bytes) => {
  const lines = (rest + bytes).split("\r\n");
  rest = lines.pop();
  for (const line of lines) if (!/^\$\d/.test(line)) waiting.shift()();
});

function call(...words) {
  store.write(`*${words.length}\r\n` + words.map((w) => `$${w.length}\r\n${w}\r\n`).join(""));
  return new Promise((resolve) => waiting.push(resolve));
}

async function handle(request, response) {
  if (style === "node-timers") await timers.setTimeout(Math.random() * 5);
  if (style === "node-executor") await digest("a", "b", 1 + Math.floor(Math.random() * 500), 8, "sha1");
  await call("GET", request.headers["x-pad"]);
  await call("SET", request.headers["x-pad"], "secret-value");
  response.end("ok");
}

http.createServer(handle).listen(Number(port), "127.0.0.1");
