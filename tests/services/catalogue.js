/* SPDX-License-Identifier: Apache-2.0 */
// A small service, which lists fifty items. Usage: catalogue.js PORT
const http = require("http");

async function list() {
  return JSON.stringify(Array.from({ length: 50 }, (_, id) => ({ id, name: `item ${id}` })));
}

http.createServer(async (request, response) => response.end(await list())).listen(Number(process.argv[2]), "127.0.0.1");
