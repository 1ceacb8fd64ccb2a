# SPDX-License-Identifier: Apache-2.0
"""A load generator, nginx, a Python service and Redis; and scoring their trees."""

import http.client
import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

from harness import PYTHON, ROOT, free_port, need, redis_server, wait_for_port

SERVICES = ROOT / "tests/services"
# CLOCK_MONOTONIC_COARSE moves with the kernel's tick.
TICK_NS = time.clock_getres(6) * 1e9


def start_nginx(lab, front, back, keeps_alive, **settings):
    kinds = "client_body proxy fastcgi uwsgi scgi".split()
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    reuse = 'proxy_http_version 1.1; proxy_set_header Connection "";'
    (lab.folder / "nginx.conf").write_text(
        f"""daemon off; pid nginx.pid; events {{}} http {{ access_log off; {paths}
        upstream shop {{ server 127.0.0.1:{back}; {"keepalive 32;" * keeps_alive} }}
        server {{ listen 127.0.0.1:{front}; client_header_buffer_size 8k;
        location / {{ proxy_pass http://shop; {reuse if keeps_alive else ""} }} }} }}"""
    )
    words = need("nginx"), "-p", lab.folder, "-e", "error.log", "-c", "nginx.conf"
    return lab.start(*words, **settings)


def run_shop(lab, style="threads", count=1600, slow=(), keeps_alive=True, **settings):
    front, back, store = free_port(), free_port(), free_port()
    shop = PYTHON, "-B", SERVICES / "shop.py"
    if style.startswith("node"):
        shop = need("node"), SERVICES / "shop.js"
    servers = [lab.start(*redis_server(store), EEG_HOST="store", **settings)]
    wait_for_port(store)
    servers += [
        lab.start(
            *shop,
            style,
            back,
            store,
            EEG_HOST="app",
            EEG_TAGS="service=shop,zone=b",
            **settings,
        ),
        start_nginx(lab, front, back, keeps_alive, EEG_HOST="front", **settings),
    ]
    for port in front, back:
        wait_for_port(port)
    load = PYTHON, "-BS", SERVICES / "load.py", front, 16, count, *slow
    lab.run(*load, EEG_HOST="client", **settings)
    for server in reversed(servers):
        server.terminate()
        lab.finish(server, status=None)


def flatten(trees, parent=None):
    for tree in trees:
        yield parent, tree
        yield from flatten(tree["children"], tree)


def score(trees):
    """The shares of attached parents that are right, and of trees that are whole."""
    pairs = list(flatten(trees))
    tiers = {}
    for _, request in pairs:
        peer = request["client"]["host"]
        tiers.setdefault((peer, request["host"]), []).append(request)
    calls = sorted(tiers["app", "store"], key=lambda call: call["bytes"])
    truth = {}
    for tier in tiers["client", "front"], tiers["front", "app"]:
        smallest = min(request["bytes"] for request in tier)
        truth |= {request["id"]: request["bytes"] - smallest for request in tier}
    # A GET is "*2 $3 GET $1000 KEY", and a SET adds "$12 secret-value".
    get, more = calls[0]["bytes"], len("$12\r\nsecret-value\r\n")

    def is_right(parent, child):
        if child["host"] == "store":
            return child["bytes"] - get - truth[parent["id"]] in (0, more)
        return truth[child["id"]] == truth[parent["id"]]

    def is_whole(root):
        inner = list(flatten(root["children"], root))
        hosts = [child["host"] for _, child in inner]
        return hosts == ["app", "store", "store"] and all(is_right(*p) for p in inner)

    attached = [is_right(parent, child) for parent, child in pairs if parent]
    roots = tiers["client", "front"]
    return sum(attached) / len(attached), sum(map(is_whole, roots)) / len(roots)


def make_certificate(lab):
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"
    files = "-keyout", "both.pem", "-out", "both.pem"
    lab.run(
        need("openssl"), "req", "-x509", *key, *files, "-subj", "/CN=a", traced=False
    )
    return lab.folder / "both.pem"


class Clinic:
    """clinic.py, with this process for its untraced clients."""

    def __init__(self, lab, style, tls=False, **settings):
        self.lab, self.port, self.style, self.tls = lab, free_port(), style, tls
        words = (
            SERVICES / "clinic.py",
            style,
            self.port,
            *[make_certificate(lab) for _ in range(tls)],
        )
        self.process = lab.start(PYTHON, "-BS", *words, **settings)
        wait_for_port(self.port)

    def connect(self):
        if not self.tls:
            return http.client.HTTPConnection("127.0.0.1", self.port)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.set_alpn_protocols(["h2", "http/1.1"])
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=context)

    def visit(self, path, count=1, think=0):
        """Returns the latencies, in ns."""
        connection, latencies = self.connect(), []
        for _ in range(count):
            start = time.monotonic_ns()
            connection.request("GET", path)
            connection.getresponse().read()
            latencies.append(time.monotonic_ns() - start)
            if self.style == "pool":
                connection.close()
            time.sleep(think)
        connection.close()
        return latencies

    def load(self, paths, count, think=0):
        with ThreadPoolExecutor(len(paths)) as clients:
            each = clients.map(lambda path: self.visit(path, count, think), paths)
            return sorted(ns for latencies in each for ns in latencies)

    def stop(self):
        self.process.terminate()
        self.lab.finish(self.process, status=None)


def score_streams(lab, **settings):
    """Of rpc.py's calls, the share that has its name, and a latency between its sleep and its caller's."""
    port = free_port()
    server = lab.start(PYTHON, "-B", SERVICES / "rpc.py", "serve", port, **settings)
    assert server.stdout.readline()
    words = PYTHON, "-B", SERVICES / "rpc.py", "call", port
    truth = json.loads(lab.run(*words, traced=False).stdout)
    server.terminate()
    lab.finish(server, status=None)
    trees = sorted(lab.section("requests")["requests"], key=lambda tree: tree["ts"])
    right = 0
    for name, method in truth.items():
        found = [tree["dur"] for tree in trees if tree["name"] == name]
        right += sum(
            method["least_ns"] <= ours <= theirs + TICK_NS
            for ours, theirs in zip(found, method["latencies"])
        )
    return right / max(
        len(trees), sum(len(each["latencies"]) for each in truth.values())
    )
