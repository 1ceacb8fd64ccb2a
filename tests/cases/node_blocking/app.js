/* SPDX-License-Identifier: Apache-2.0 */
const { execFileSync } = require('child_process');
const http = require('http');
const timers = require('timers/promises');

const cachedThumbnail = process.env.FIXED ? 'thumbnail' : null;

function makeThumbnail() {
  return cachedThumbnail ?? execFileSync('sleep', ['0.2']);
}

async function sendReceipt() {
  await timers.setTimeout(5);
}

async function handle(request, response) {
  let body = 'ok';
  if (request.url === '/thumbnail') {
    body = makeThumbnail();
    await sendReceipt();
  }
  response.end(body);
}

http.createServer(handle).listen(8000, '127.0.0.1');
process.on('SIGTERM', () => process.exit());
