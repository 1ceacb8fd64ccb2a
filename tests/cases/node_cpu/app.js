/* SPDX-License-Identifier: Apache-2.0 */
const http = require('http');
const timers = require('timers/promises');

const ROWS = process.env.FIXED ? 100 : 30_000_000;

function renderReport() {
  let checksum = 1;
  for (let row = 0; row < ROWS; row++) {
    checksum = (checksum * 31 + row) % 1000003;
  }
  return String(checksum);
}

async function sendReceipt() {
  await timers.setTimeout(5);
}

async function handle(request, response) {
  let body = 'ok';
  if (request.url === '/report') {
    body = renderReport();
    await sendReceipt();
  }
  response.end(body);
}

http.createServer(handle).listen(8000, '127.0.0.1');
process.on('SIGTERM', () => process.exit());
