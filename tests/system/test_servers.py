# SPDX-License-Identifier: Apache-2.0
"""Servers, explained by their requests. Their clients are not traced."""

import os
import re
import threading
import time

import pytest
from described import Described
from harness import PYTHON, free_port, functions, need, wait_for_port
from services import TICK_NS, Clinic, make_certificate, score_streams
from test_real_programs import start_postgresql
from test_requests import run_redis, stop
from test_top import Watcher


def first_finding(lab, *options):
    finding = lab.section("summary", *options)["findings"][0]
    assert finding["unit"] == "request"
    return finding


@pytest.mark.tools
@pytest.mark.parametrize(
    "style, paths, pattern",
    [
        ("loop", ["/sleep/100", "/", "/"], "It blocked the event loop"),
        ("pool", ["/sleep/50"] * 8, "the pool is too small, with 2 workers busy"),
    ],
)
def test_time_unread_counts_and_is_blamed_on_what_ran(lab, style, paths, pattern):
    clinic = Clinic(lab, style)
    theirs = clinic.load(paths, 8, think=0.01)
    live = first_finding(lab)
    clinic.stop()
    for finding in live, first_finding(lab), first_finding(lab, "--from", "300ms"):
        assert finding["function"] == "fetch_rates" and pattern in finding["text"]
    trees = lab.section("requests")["requests"]
    ours = sorted(tree["dur"] for tree in trees)
    assert len(ours) == len(theirs)
    assert sum(theirs) * 0.8 < sum(ours) < sum(theirs) + len(ours) * TICK_NS


@pytest.mark.tools
def test_one_request_in_500_has_a_finding_of_its_own(lab):
    clinic = Clinic(lab, "threads")
    clinic.load(["/rare"] * 2, 500)
    clinic.stop()
    usual, tail, *_ = lab.report()["findings"]
    assert (usual["function"], tail["function"]) == ("fetch_rates", "back_off")
    assert tail["text"].startswith("The slowest 2 of the 1,000 requests took 4")


def run_two_tiers(lab, paths, count, is_traced=True):
    store = Clinic(lab, "threads", traced=is_traced, EEG_TAGS="service=store")
    front = Clinic(lab, "threads")
    front.visit(f"/connect/{store.port}")
    front.load(paths, count)
    front.stop()
    store.stop()
    return first_finding(lab)["text"]


@pytest.mark.tools
@pytest.mark.parametrize("is_traced", [True, False])
def test_a_small_pool_of_connections_and_who_held_it(lab, is_traced):
    text = run_two_tiers(lab, ["/order/30/1"] * 6, 6, is_traced)
    assert re.search(r"in load_order \(clinic.py:\d+\), waiting for their turn", text)
    assert re.search(
        r"Its holder was .*" + ("in ask .*fetch_rates" if is_traced else "in ask "),
        text,
    )
    assert "requests were waiting for 1 connection to" in text


@pytest.mark.tools
def test_many_like_calls_in_sequence(lab):
    text = run_two_tiers(lab, ["/order/2/40"], 5)
    assert re.search(r"ask, called from load_order .* made 40 calls .*N\+1", text)


@pytest.mark.tools
@pytest.mark.parametrize(
    "path, pattern",
    [
        ("/future", r"That thread was sleeping in fetch_rates.* a pool of 1 thread"),
        ("/locked", r"waiting for a lock. Its holder was sleeping in fetch_rates"),
    ],
)
def test_a_wait_for_another_thread_names_both_sides(lab, path, pattern):
    clinic = Clinic(lab, "threads")
    clinic.load([path] * 5, 6)
    clinic.stop()
    assert re.search(r"in handle \(clinic.py.*" + pattern, first_finding(lab)["text"])
    locks = lab.section("locks")
    if path == "/locked":
        (lock,) = (each for each in locks["locks"] if each.get("inferred"))
        assert functions(lock["holders"][0])[0] == "handle"
    else:
        assert "handle" in [
            f["function"] for f in locks["other_waits"][0]["waiter_stack"]
        ]


def test_an_answer_that_nagle_held_counts_until_it_left(lab):
    clinic = Clinic(lab, "threads")
    theirs = clinic.load(["/halves"], 20)
    clinic.stop()
    finding = first_finding(lab)
    assert finding["function"] == "serve" and "Nagle's algorithm" in finding["text"]
    assert 30e6 < finding["p50_ns"] <= theirs[-1] + TICK_NS


def test_a_slow_reader_of_the_log(lab):
    clinic = Clinic(lab, "threads")

    def read_slowly():
        for _ in range(25):
            time.sleep(0.04)
            clinic.process.stdout.read(20_000)

    reader = threading.Thread(target=read_slowly, daemon=True)
    reader.start()
    clinic.visit("/log", 5)
    finding = first_finding(lab)
    assert finding["function"] == "handle" and "a full pipe" in finding["text"]
    clinic.process.terminate()
    reader.join()


def test_a_flight_recorder_explains_the_requests_that_it_still_has(lab):
    clinic = Clinic(lab, "loop", EEG_MAX_SIZE="512K")
    clinic.visit("/", 20000)
    clinic.visit("/sleep/100", 5)
    clinic.stop()
    finding = first_finding(lab)
    assert finding["function"] == "fetch_rates" and 5 < finding["count"] < 20000


@pytest.mark.tools
def test_a_diff_compares_the_average_request(lab):
    for name, ms, count in ("before", 10, 3), ("after", 40, 2):
        lines = ["web 0 accept a"]
        for at in range(100, 100 * count + 1, 100):
            lines += [
                f"web {at} read a 9",
                f"web {at}-{at + ms} usleep in fetch",
                f"web {at + ms} write a 9",
            ]
        Described("\n".join([*lines, "web 400-900 usleep in idle"])).write(
            lab.folder / name
        )
    diff = lab.report("diff", "before", "after")
    assert (diff["unit"], diff["delta_ns"]) == ("request", 30e6)
    assert [functions(cause) for cause in diff["causes"]] == [["fetch"]]


@pytest.mark.tools
def test_top_shows_the_present_rate_latency_and_cause(lab):
    clinic, watcher, seen = Clinic(lab, "loop"), Watcher(lab), threading.Event()

    def load():
        while not seen.is_set():
            clinic.visit("/sleep/120")

    client = threading.Thread(target=load)
    client.start()
    try:
        (row,) = watcher.until(
            lambda picture: any(
                "fetch_rates" in r["cause"] for r in picture["requests"]
            )
        )["requests"]
    finally:
        seen.set()
        client.join()
    assert row["p99_ns"] >= row["p50_ns"] >= 119e6 and row["requests_per_s"] > 0
    watcher.until(lambda picture: not picture["requests"], "the requests to stop")
    clinic.stop()
    assert (
        "sleeping in fetch_rates"
        in lab.tool("top", "--view=requests", lab.trace).stdout
    )


@pytest.mark.tools
def test_trees_stay_whole_across_batches(lab):
    job = lab.compile(r"""
        #include <arpa/inet.h>
        static int dial(int *server) {
            struct sockaddr_in at = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
            socklen_t size = sizeof(at);
            int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
            bind(listener, (void *)&at, size), listen(listener, 1);
            getsockname(listener, (void *)&at, &size), connect(client, (void *)&at, size);
            *server = accept(listener, 0, 0);
            return client;
        }
        static void say(int from, int to) { char c = 0; if (write(from, &c, 1) < 1 || read(to, &c, 1) < 1) abort(); }
        int main(void) {
            int front, back, client = dial(&front), caller = dial(&back);
            char c = 0;
            if (!fork()) {
                close(caller), close(client), close(front);
                while (read(back, &c, 1) > 0 && write(back, &c, 1) > 0) {}
                return 0;
            }
            if (!fork()) {
                close(client);
                for (int i = 0; read(front, &c, 1) > 0; i++) {
                    for (int calls = i == 30000 ? 50000 : 1; calls--;) say(caller, caller);
                    if (write(front, &c, 1) < 1) abort();
                }
                return 0;
            }
            for (int i = 0; i < 60000; i++) say(client, client);
        }
    """)
    lab.run("taskset", "-c", min(os.sched_getaffinity(0)), job, limit=60)
    report = lab.section("requests", "--sample=0", "--keep-slow=1000s")
    assert report["trees"] == 60000 and report["links"]["ambiguous"] == 0
    assert sum(report["links"].values()) == 109999
    (longest,) = lab.section("requests", "--request=60001")["requests"]
    assert len(longest["children"]) == 50000


@pytest.mark.parametrize("style", ["threads", "asyncio"])
@pytest.mark.parametrize("enable", ["protocols", None])
def test_requests_under_tls(lab, style, enable):
    clinic = Clinic(lab, style, tls=True, EEG_ENABLE=enable)
    clinic.load(["/sleep/30?key=secret", "/users/ann@secret.org"], 3, think=0.1)
    clinic.stop()
    finding = first_finding(lab)
    assert (finding["function"], finding["p99_ns"] >= 30e6) == ("fetch_rates", True)
    counts = {o["operation"]: o["count"] for o in lab.section("requests")["operations"]}
    assert counts.pop("TLS handshake") >= 2
    assert counts == (
        {"GET /sleep/{id}": 3, "GET /users/{id}": 3} if enable else {"": 6}
    )
    assert {"SSL_read"} <= {event["name"] for event in lab.dump().events}
    assert not any(b"secret" in file.read_bytes() for file in lab.files())


def test_tls_that_cannot_be_read_and_may_be_multiplexed_has_no_latency(lab):
    hello = b"\x16\3\1\0\x08\0\x10\0\5\0\3\2h2"
    server = Clinic(lab, "loop")
    lab.python(
        f"""
        import socket
        peer = socket.create_connection(("127.0.0.1", {server.port}))
        for words in {hello!r}, b"more", b"more":
            peer.send(words + b"x /x y")
            peer.recv(99)
        """,
        traced=False,
    )
    server.stop()
    report = lab.section("requests")
    assert not report["trees"] and report.lack("multiplexed")
    assert first_finding(lab)["text"].startswith(
        "EEG cannot tell how long requests took"
    )


@pytest.mark.tools
def test_redis_with_replies_off_gives_no_false_latency(lab):
    script = """if 1:
        import socket, sys, time
        peer = socket.create_connection(("127.0.0.1", sys.argv[1]))
        peer.send(b"PING\\r\\n")
        peer.recv(99)
        peer.send(b"*3\\r\\n$6\\r\\nCLIENT\\r\\n$5\\r\\nREPLY\\r\\n$4\\r\\nSKIP\\r\\nPING\\r\\n")
        for _ in range(3):
            time.sleep(0.05)
            peer.send(b"PING\\r\\n")
            peer.recv(99)
    """
    run_redis(lab, PYTHON, "-Sc", script, "PORT", EEG_ENABLE="protocols")
    report = lab.section("requests")
    assert [tree["name"] for tree in report["requests"]] == ["PING"]
    assert report.lack("multiplexed")


@pytest.mark.slow
def test_postgresql_stays_in_step_after_an_extended_copy_and_has_roles(lab):
    server, binaries, where, user = start_postgresql(lab)
    script = """
        import ctypes, sys
        pq = ctypes.CDLL("libpq.so.5")
        pq.PQconnectdb.restype = pq.PQgetResult.restype = ctypes.c_void_p
        db = ctypes.c_void_p(pq.PQconnectdb(f"host={sys.argv[2]} user=postgres dbname=postgres".encode()))
        def run(text): pq.PQexecParams(db, text, 0, None, None, None, None, 0)
        run(b"create table t (n int)")
        run(b"copy t from stdin")
        pq.PQputCopyData(db, b"1\\n", 2), pq.PQputCopyEnd(db, None)
        while pq.PQgetResult(db): pass
        run(b"select pg_sleep(0.2)"), run(b"drop table missing"), run(b"show port")
    """
    lab.python(script, *where, user=user, EEG_ENABLE="protocols")
    server.send_signal(2)
    lab.finish(server)
    trees = {tree["name"]: tree for tree in lab.section("requests")["requests"]}
    assert "SYNC" not in trees and trees["SELECT"]["dur"] > 200e6
    assert [trees[n]["status"] for n in ("COPY", "SELECT", "DROP", "SHOW")] == [
        0,
        0,
        1,
        0,
    ]
    roles = {process["role"] for process in lab.report()["processes"]}
    assert {"postgres: checkpointer", "postgres: walwriter"} <= roles


@pytest.mark.slow
def test_sixteen_grpc_streams_on_one_connection(lab):
    assert score_streams(lab, EEG_ENABLE="protocols") >= 0.99
    report = lab.section("requests")
    assert {(t["protocol"], t["status"]) for t in report["requests"]} == {
        ("grpc", 0),
        ("grpc", 5),
    }
    assert first_finding(lab)["function"] == "answer"
    assert not any(b"secret" in file.read_bytes() for file in lab.files())


@pytest.mark.slow
@pytest.mark.parametrize("enable", ["protocols", None])
def test_sixteen_streams_of_http2_through_nginx_under_tls(lab, enable):
    back, port, both = Clinic(lab, "threads"), free_port(), make_certificate(lab)
    kinds = "client_body proxy fastcgi uwsgi scgi".split()
    (lab.folder / "nginx.conf").write_text(
        f"""daemon off; pid nginx.pid; events {{}} http {{ access_log off;
        {"".join(f"{kind}_temp_path {kind};" for kind in kinds)}
        server {{ listen 127.0.0.1:{port} ssl http2; ssl_certificate {both}; ssl_certificate_key {both};
        location / {{ proxy_pass http://127.0.0.1:{back.port}; }} }} }}"""
    )
    words = need("nginx"), "-p", lab.folder, "-e", "error.log", "-c", "nginx.conf"
    nginx = lab.start(*words, EEG_ENABLE=enable)
    wait_for_port(port)
    options = "-sk", "--noproxy", "*", "--http2", "--parallel", "-o", "answer#1"
    figures = "-w", r"%{http_version} %{time_total}\n"
    url = f"https://127.0.0.1:{port}/sleep/[400-1150:50]?secret"
    lines = lab.run(
        need("curl"), *options, *figures, url, traced=False
    ).stdout.splitlines()
    stop(lab, nginx)
    back.stop()
    trees = lab.section("requests")["requests"]
    trees = [
        t for t in trees if t["service"].startswith("nginx") and "TLS" not in t["name"]
    ]
    trees.sort(key=lambda tree: tree["dur"])
    theirs = sorted(float(line.removeprefix("2 ")) * 1e9 for line in lines)
    for ms, tree, ns in zip(range(400, 1151, 50), trees, theirs, strict=True):
        assert ms * 1e6 <= tree["dur"] <= ns + TICK_NS
    names = (
        {f"GET /sleep/{ms}" for ms in range(400, 1151, 50)}
        if enable
        else {f"nginx:{port}"}
    )
    assert {tree["name"] for tree in trees} == names
    assert first_finding(lab)["function"] == "fetch_rates"
    assert "nginx: worker process" in {p["role"] for p in lab.report()["processes"]}
