# SPDX-License-Identifier: Apache-2.0
"""Serves one kept connection. Python's HTTP server sends the head and the body apart."""

import http.server
import os
import socketserver


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = bool(os.environ.get("FIXED"))

    def do_GET(self):
        self.send_response_only(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")


socketserver.TCPServer(("127.0.0.1", 8000), Handler).handle_request()
