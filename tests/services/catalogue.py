# SPDX-License-Identifier: Apache-2.0
"""A small service, which lists fifty items. Usage: catalogue.py PORT"""

import json
import sys

from aiohttp import web


async def list_items(request):
    items = [{"id": i, "name": f"item {i}"} for i in range(50)]
    return web.Response(text=json.dumps(items))


app = web.Application()
app.router.add_get("/", list_items)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
