# SPDX-License-Identifier: Apache-2.0
"""A load generator, nginx, a Python service and Redis; and scoring their trees."""

from harness import PYTHON, ROOT, free_port, need, redis_server, wait_for_port

SERVICES = ROOT / "tests/services"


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
    shop = PYTHON, "-B", SERVICES / "shop.py", style, back, store
    servers = [
        lab.start(*redis_server(store), EEG_HOST="store", **settings),
        lab.start(*shop, EEG_HOST="app", EEG_TAGS="service=shop,zone=b", **settings),
        start_nginx(lab, front, back, keeps_alive, EEG_HOST="front", **settings),
    ]
    for port in front, back, store:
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
