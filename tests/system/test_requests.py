# SPDX-License-Identifier: Apache-2.0
"""Request trees, from unmodified programs."""

import json
import signal

import pytest
from harness import (
    PROGRAMS,
    PYTHON,
    ROOT,
    free_port,
    need,
    redis_server,
    wait_for_port,
)
from services import SERVICES, flatten, run_shop, score
from test_real_programs import start_postgresql

TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
RELAY = """if 1:
    import http.client, http.server as h, sys, threading
    port, onward = map(int, sys.argv[1:])
    def fetch(headers):
        connection = http.client.HTTPConnection("127.0.0.1", onward)
        connection.request("GET", "/inner", headers=headers)
        connection.getresponse().read()
    class Relay(h.BaseHTTPRequestHandler):
        def do_GET(self):
            if onward:
                helper = threading.Thread(target=fetch, args=[dict(self.headers)])
                helper.start()
                helper.join()
            self.send_error(503)
    h.ThreadingHTTPServer(("127.0.0.1", port), Relay).serve_forever()
"""


def stop(lab, *servers):
    for server in servers:
        server.terminate()
        lab.finish(server, status=None)


def run_redis(lab, *client, **settings):
    port = free_port()
    server = lab.start(*redis_server(port), "--enable-debug-command", "yes", **settings)
    wait_for_port(port)
    lab.run(*(port if word == "PORT" else word for word in client), **settings)
    stop(lab, server)


def benchmark(count, *options):
    return "redis-benchmark", "-p", "PORT", "-q", "-n", count, "-c", 4, *options


def assert_nested(trees):
    for parent, child in flatten(trees):
        if parent:
            assert parent["ts"] <= child["ts"]
            assert child["ts"] + child["dur"] <= parent["ts"] + parent["dur"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "style, settings",
    [
        ("threads", {"EEG_DETAIL": "all"}),
        ("threads", {"keeps_alive": False}),
        ("futures", {"EEG_DETAIL": "all"}),
        ("queue", {}),
    ],
)
def test_trees_through_nginx_a_python_service_and_redis(lab, style, settings):
    run_shop(lab, style, **settings)
    trees = lab.section("requests")["requests"]
    right, whole = score(trees)
    assert right >= 0.99 and whole >= 0.95
    assert_nested(trees)


@pytest.mark.slow
@pytest.mark.parametrize(
    "style",
    ["asyncio", "timers", "executor", "uvloop-timers", "node-timers", "node-executor"],
)
def test_requests_are_followed_through_an_event_loop(lab, style):
    run_shop(lab, style)
    report = lab.section("requests")
    right, whole = score(report["requests"])
    assert right >= 0.99 and whole >= 0.95


@pytest.mark.slow
def test_what_an_unread_loop_hides_is_left_unattached_and_counted(lab):
    run_shop(lab, "timers", EEG_DISABLE="python")
    report = lab.section("requests")
    assert score(report["requests"])[0] >= 0.99
    orphans = [tree for tree in report["requests"] if tree["host"] != "front"]
    assert {tree["link"] for tree in orphans} == {"ambiguous"}
    assert len(orphans) == report["links"]["ambiguous"] and report.lack("unattached")
    for _, request in flatten(report["requests"]):
        if request["host"] == "app" and len(request["children"]) < 2:
            assert request.get("may_lack_children")


@pytest.mark.slow
@pytest.mark.tools
def test_a_loop_whose_pool_runs_dry_keeps_its_calls_apart(lab):
    back, store = free_port(), free_port()
    redis = lab.start(*redis_server(store))
    shop = lab.start(PYTHON, "-B", SERVICES / "shop.py", "asyncio", back, store)
    wait_for_port(store)
    wait_for_port(back)
    bursts = """
        import os, signal, socket, sys, time
        port, shop = map(int, sys.argv[1:])
        clients = [socket.create_connection(("127.0.0.1", port)) for _ in range(12)]
        pad = 100
        for size in 3, 6, 9, 12:
            time.sleep(0.2)
            os.kill(shop, signal.SIGSTOP)
            for client in clients[:size]:
                pad += 1
                client.send(b"X-Pad: " + b"x" * pad + b"\\r")
            os.kill(shop, signal.SIGCONT)
            for client in clients[:size]:
                client.recv(100)
    """
    lab.python(bursts, back, shop.pid)
    stop(lab, shop, redis)
    trees = lab.section("requests")["requests"]
    shapes = {
        tuple(call["bytes"] - tree["bytes"] for call in tree["children"])
        for tree in trees
    }
    assert len(trees) == 30 and [len(shape) for shape in shapes] == [2]


@pytest.mark.slow
@pytest.mark.tools
def test_the_report_names_the_slow_request_and_keeps_no_secret(lab):
    run_shop(lab, count=320, slow=[200], EEG_ENABLE="protocols")
    report = lab.section("requests")
    slow = next(t for t in report["requests"] if t["name"] == "GET /slow/0200")
    names = [request["name"] for _, request in flatten([slow])]
    assert names == ["GET /slow/0200", "GET /slow/0200", "GET", "SET"]
    assert [child["link"] for child in slow["children"][0]["children"]] == [
        "certain"
    ] * 2
    (path,) = lab.section("requests", "--request", slow["id"])["slowest"]
    assert sum(leg["dur"] for leg in path["legs"]) == slow["dur"]
    assert "sleeping in audit_slowly (shop.py" in path["causes"][0]["text"]
    counts = {
        (o["service"].split(":")[0], o["operation"]): o["count"]
        for o in report["operations"]
    }
    assert counts["shop", "GET /item/{id}"] == counts["nginx", "GET /item/{id}"] == 319
    edges = {
        (e["from"].split(":")[0], e["to"].split(":")[0]): e["count"]
        for e in report["map"]
    }
    assert edges == {
        ("python3", "nginx"): 320,
        ("nginx", "shop"): 320,
        ("shop", "redis-server"): 640,
    }
    text = " ".join(lab.tool("report", "requests", "--all", lab.trace).stdout.split())
    assert (
        "GET /slow/0200 at shop on app, status 200" in text and "audit_slowly" in text
    )
    for file in lab.files():
        assert b"secret" not in file.read_bytes() and b"kkkk" not in file.read_bytes()


@pytest.mark.tools
def test_a_request_names_the_one_that_it_queued_behind(lab):
    script = """if 1:
        import socket, sys, time
        slow, quick = (socket.create_connection(("127.0.0.1", sys.argv[1])) for _ in "ab")
        def ping():
            quick.send(b"PING\\r\\n")
            quick.recv(99)
        for _ in range(50):
            ping()
        slow.send(b"*3\\r\\n$5\\r\\nDEBUG\\r\\n$5\\r\\nSLEEP\\r\\n$1\\r\\n2\\r\\n")
        time.sleep(0.5)
        ping()
        slow.recv(99)
    """
    run_redis(lab, PYTHON, "-Sc", script, "PORT", EEG_ENABLE="protocols")
    report = lab.section("requests")
    debug, ping = report["requests"][:2]
    assert (debug["name"], ping["name"], ping["behind"]) == (
        "DEBUG",
        "PING",
        debug["id"],
    )
    assert ping["queued_ns"] >= ping["behind_ns"] > ping["dur"] / 2
    assert "sleeping in debugCommand" in report["slowest"][1]["causes"][0]["text"]
    (contrast,) = report["contrasts"]
    assert (contrast["operation"], contrast["differences"][0]["part"]) == (
        "PING",
        "queue",
    )
    text = " ".join(lab.tool("report", "requests", lab.trace).stdout.split())
    assert (
        f"behind #{debug['id']} DEBUG" in text and "more in the queue of PING" in text
    )


@pytest.mark.tools
@pytest.mark.parametrize("enable, expected", [("protocols", 640), (None, 40)])
def test_pipelined_requests_are_told_apart_only_with_protocols(lab, enable, expected):
    run_redis(lab, *benchmark(640, "-t", "incr", "-P", 16), EEG_ENABLE=enable)
    report = lab.section("requests")
    trees = [tree for tree in report["requests"] if tree["name"] != "CONFIG"]
    assert len(trees) == expected + (not enable) and bool(
        report.lack("unframed")
    ) != bool(enable)
    assert all(tree["client"] and tree["server"] for tree in trees)
    assert {tree["status"] for tree in trees} == {0 if enable else None}
    (host,) = lab.report()["hosts"]
    assert host["matched_bytes"] > 640 * len("INCR counter:__rand_int__")


@pytest.mark.tools
def test_sampling_keeps_the_same_whole_trees_in_any_merge(lab):
    run_redis(lab, *benchmark(2000, "-t", "get"))
    lab.tool("merge", "-o", "run.eeg", lab.trace)

    def kept(*options, trace=lab.trace):
        report = lab.report("requests", *options, trace)
        assert report["trees"] == 2001
        return {tree["trace_id"]: tree["dur"] for tree in report["requests"]}

    everything, tenth = kept(), kept("--sample", "10%")
    assert len(everything) == 2001 and 120 < len(tenth) < 280
    assert tenth == kept("--sample=1/10", trace="run.eeg") == kept("--sample", "0.1")
    assert tenth.keys() < kept("--sample", "50%").keys() and not kept("--sample", "0")
    limit = sorted(everything.values())[-20]
    slow = {key for key, dur in everything.items() if dur >= limit}
    assert kept("--keep-slow", f"{limit}ns").keys() == slow
    assert kept("--keep-slow", f"{limit}ns", "--sample=10%").keys() == slow | set(tenth)
    for bad in "10", "-1%", "nan", "1/0", "half", "":
        assert (
            "--sample"
            in lab.tool("report", "requests", f"--sample={bad}", status=2).stderr
        )
    assert (
        "no such request"
        in lab.tool("report", "requests", "--request=99999", "run.eeg", status=1).stderr
    )


@pytest.mark.tools
def test_a_traceparent_is_adopted_and_an_untraced_client_is_no_obstacle(lab):
    outer, inner = free_port(), free_port()
    servers = [
        lab.start(PYTHON, "-Sc", RELAY, port, onward, EEG_ENABLE="protocols")
        for port, onward in ((outer, inner), (inner, 0))
    ]
    wait_for_port(outer)
    wait_for_port(inner)
    fetch = f"""
        import http.client
        for headers in {{"traceparent": "{TRACEPARENT}"}}, {{}}:
            connection = http.client.HTTPConnection("127.0.0.1", {outer})
            connection.request("GET", "/outer", headers=headers)
            connection.getresponse().read()
    """
    lab.python(fetch, traced=False)
    stop(lab, *servers)
    report = lab.section("requests")
    first, second = sorted(report["requests"], key=lambda tree: tree["ts"])
    assert first["trace_id"] == TRACEPARENT.split("-")[1] != second["trace_id"]
    for tree in first, second:
        (child,) = tree["children"]
        assert (tree["client"], tree["status"], child["name"]) == (
            None,
            503,
            "GET /inner",
        )
        assert child["trace_id"] == tree["trace_id"] and child["link"] != "ambiguous"
    assert first["children"][0]["link"] == "certain"
    assert [operation["errors"] for operation in report["operations"]] == [2, 2]


@pytest.mark.slow
def test_postgresql_statements_are_named_by_their_keyword(lab):
    server, binaries, where, user = start_postgresql(lab)
    lab.run(binaries / "pgbench", *where, "-i", "postgres", traced=False)
    for mode in "simple", "extended":
        words = *where, "-n", "-M", mode, "-c", 2, "-t", 25, "postgres"
        lab.run(binaries / "pgbench", *words, user=user, EEG_ENABLE="protocols")
    words = binaries / "psql", *where, "-c", "select secret"
    lab.run(*words, user=user, status=1, EEG_ENABLE="protocols")
    server.send_signal(signal.SIGINT)
    lab.finish(server)
    report = lab.section("requests")
    found = {each["operation"]: each for each in report["operations"]}
    counts = [found[name]["count"] for name in ("BEGIN", "UPDATE", "INSERT", "END")]
    assert counts == [100, 300, 100, 100] and found["SELECT"]["errors"] == 1
    assert all(t["server"] for t in report["requests"] if t["name"] == "UPDATE")
    assert not any(b"secret" in file.read_bytes() for file in lab.files())


@pytest.mark.tools
def test_eeg_h_adds_spans_and_tags_to_a_request(lab):
    lab.run(PROGRAMS / "annotated", traced=False)
    lab.run(PROGRAMS / "annotated")
    trees = sorted(lab.section("requests")["requests"], key=lambda tree: tree["ts"])
    tags = [tree["tags"] for tree in trees]
    assert tags == [{"customer": "ada"}, {"customer": '\033[2J"=1+1\ufffd'}]
    render, header = trees[0]["spans"]
    assert (render["name"], header["name"]) == ("render", "header")
    assert render["dur"] >= 2e6 + header["dur"]
    assert {span["stack"][0]["function"] for span in lab.dump().named("render")} == {
        "serve"
    }
    assert "\033" not in lab.tool("report", "requests", lab.trace).stdout
    rows = lab.tool(
        "query",
        "--json",
        lab.trace,
        "SELECT count(*) AS n FROM requests WHERE tags ->> 'customer' = 'ada'",
    )
    assert json.loads(rows.stdout) == [{"n": 1}]


@pytest.mark.parametrize(
    "compiler", ["gcc -std=c89 -no-pie -fno-pie", "g++ -x c++ -O2"]
)
def test_eeg_h_needs_only_itself(lab, compiler):
    source = '#include "eeg.h"\nint main(void) { eeg_span_begin("a"); eeg_span_end(); return 0; }\n'
    (lab.folder / "use.c").write_text(source)
    name, *flags = compiler.split()
    strict = "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/hooks"
    lab.run(need(name), *flags, *strict, "use.c", traced=False)
    lab.run("./a.out", traced=False)
    lab.run("./a.out")
    assert [span["stack"][0]["function"] for span in lab.dump().named("a")] == ["main"]


def test_a_secret_does_not_reach_the_trace_as_a_files_name(lab):
    folder = lab.folder / "9fK2xQ7LmZ4pR8vT1bN6"
    folder.mkdir()
    (folder / "report.pdf").write_text("x")
    lab.run("dd", f"if={folder}/report.pdf", "status=none", EEG_ENABLE="protocols")
    stored = b"".join(file.read_bytes() for file in lab.files())
    assert b"/{id}/report.pdf" in stored and folder.name.encode() not in stored
