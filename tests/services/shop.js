/* SPDX-License-Identifier: Apache-2.0 */
// shop.py for Node. Usage: shop.js STYLE PORT REDIS_PORT
const crypto = require("crypto");
const events = require("events");
const http = require("http");
const net = require("net");
const timers = require("timers/promises");
const util = require("util");

const [style, port, redisPort] = process.argv.slice(2);
const digest = util.promisify(crypto.pbkdf2);
const idle = [];

async function call(...words) {
  const store = idle.pop() ?? net.connect({ host: "127.0.0.1", port: Number(redisPort), noDelay: true });
  store.write(`*${words.length}\r\n` + words.map((w) => `$${w.length}\r\n${w}\r\n`).join(""));
  await events.once(store, "data");
  idle.push(store);
}

async function handle(request, response) {
  if (style === "node-timers") await timers.setTimeout(Math.random() * 5);
  if (style === "node-executor") await digest("a", "b", 1 + Math.floor(Math.random() * 500), 8, "sha1");
  await call("GET", request.headers["x-pad"]);
  await call("SET", request.headers["x-pad"], "secret-value");
  response.end("ok");
}

http.createServer(handle).listen(Number(port), "127.0.0.1");
