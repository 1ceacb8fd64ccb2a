# SPDX-License-Identifier: Apache-2.0
"""A double of an OTLP endpoint, for the replies that a real one seldom gives."""

import http.server
import threading
import time


class Collector(http.server.ThreadingHTTPServer):
    """Each reply is (status, body, header...), and the last repeats. With the status
    None it hangs up, after `body` seconds."""

    def __init__(self, *replies, tls=None):
        self.posts, self.times, collector = [], [], self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                turn = min(len(collector.posts), len(replies) - 1)
                status, reply, *headers = replies[turn]
                collector.posts.append((self.path, self.headers, body))
                collector.times.append(time.monotonic())
                if not status:
                    return time.sleep(reply)
                self.send_response(status)
                for header in ("Content-Length", len(reply)), *headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply)

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()
