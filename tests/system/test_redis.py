# SPDX-License-Identifier: Apache-2.0
"""The main job, on Debian's unmodified Redis."""

import re
from collections import Counter

import pytest
from harness import BUILD, ROOT, free_port, functions, need, redis_server, wait_for_port

pytestmark = pytest.mark.tools

REQUESTS = 1000
SOCKET_CALLS = {
    "accept4": "accept4",
    "connect": "connect",
    "epoll_wait": "epoll_wait",
    "epoll_ctl": "epoll_ctl",
    "listen": "listen",
    "read": "read",
    "write": "write",
    "recvfrom": "recv",
    "sendto": "send",
}


def run_pair(lab, wrap=lambda host: []):
    def command(host, *words):
        settings = f"LD_PRELOAD={lab.library}", f"EEG_DIR={lab.trace / host}"
        return [*wrap(host), "env", *settings, f"EEG_HOST={host}", *words]

    port = free_port()
    server = lab.start(
        *command(
            "server",
            *redis_server(port),
        ),
        traced=False,
    )
    wait_for_port(port)
    lab.run(
        *command(
            "client",
            need("redis-benchmark"),
            "-p",
            port,
            "-n",
            REQUESTS,
            "-c",
            5,
            "-t",
            "set,get",
            "-q",
        ),
        traced=False,
    )
    lab.run(need("redis-cli"), "-p", port, "shutdown", traced=False)
    lab.finish(server)
    merged = lab.folder / "run.eeg"
    lab.tool("merge", "-o", merged, lab.trace / "server", lab.trace / "client")
    return merged


def on_tcp(event):
    return event.get("channel", "").startswith("tcp")


def test_every_request_and_reply_is_linked(lab):
    merged = run_pair(lab)
    dump = lab.dump(merged)
    dump.assert_causal()
    requests = [(s, r) for s, r in dump.links if s["host"] == "client"]
    replies = [(s, r) for s, r in dump.links if s["host"] == "server"]
    sends = [event for event in dump.named("send") if event["bytes"]]
    receives = [event for event in dump.named("recv") if event["bytes"]]
    assert len(sends) >= 2 * REQUESTS
    assert {s["id"] for s, _ in requests} == {event["id"] for event in sends}
    assert {r["id"] for _, r in replies} == {event["id"] for event in receives}
    for send, receive in requests:
        assert receive["host"] == "server" and receive["bytes"] == send["bytes"]
        assert "readQueryFromClient" in functions(receive)
    report = lab.report(merged)
    assert report["lost_events"] == 0
    assert report.host("client")["error_bound_ns"] == 0
    # The two share one real clock, so the true offset is 0.
    server = report.host("server")
    assert abs(server["offset_ns"]) <= server["error_bound_ns"]
    assert (
        lab.tool("dump", "--json", merged).stdout
        == lab.tool("dump", "--json", lab.trace).stdout
    )


def test_socket_call_counts_equal_straces(lab):
    merged = run_pair(
        lab,
        lambda host: [need("strace"), "-f", "-yy", "-o", lab.folder / f"{host}.log"],
    )
    dump = lab.dump(merged)
    for host in "server", "client":
        log = (lab.folder / f"{host}.log").read_text()
        made = re.findall(r"^\d+ +(\w+)\(\d+<(?:TCP|anon_inode:\[eventpoll)", log, re.M)
        expected = Counter(SOCKET_CALLS[name] for name in made if name in SOCKET_CALLS)
        recorded = Counter(
            event["name"]
            for event in dump.named(*SOCKET_CALLS.values())
            if event["host"] == host
            and (on_tcp(event) or event["name"].startswith("epoll"))
        )
        assert sum(expected.values()) > 4 * REQUESTS
        assert recorded == expected


def test_the_demo_names_its_fault_on_one_screen(lab):
    need("redis-server")
    for built in [BUILD / "libeegpre.so", *BUILD.glob("eeg-*")]:
        (lab.folder / built.name).symlink_to(built)
    text = lab.run("bash", ROOT / "tools/demo.sh", ".", traced=False).stdout
    lines = text[text.index("$ eeg-report") :].splitlines()[1:-2]
    assert max(map(len, lines)) <= 80 and len(lines) <= 40
    first = lab.report("demo/trace")["findings"][0]
    assert (first["unit"], first["line"]) == ("request", 14) and "prices_of" in first[
        "text"
    ]
    assert "critical path" in text and "What the trace lacks" in text
    tables = lab.tool("report", "--tables", "demo/trace").stdout
    assert max(map(len, tables.splitlines())) <= 80
    for words in (
        "redis-server (pid",
        "p99",
        "Stacks that waited",
        "Traffic",
        "reference",
    ):
        assert words in tables
    everything = lab.tool("report", "--all", "demo/trace").stdout
    assert "aeMain" in everything and "redis-check-rdb" not in everything
