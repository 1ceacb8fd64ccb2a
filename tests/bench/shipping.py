# SPDX-License-Identifier: Apache-2.0
"""The accuracy of request trees, and the speed of the fleet."""

import shutil
import subprocess
import time

import harness
import services
from fleet import Fleet
from harness import BUILD
from measuring import cpu_seconds, show, usage_of


def requests(work):
    loops = [
        f"{loop}{style}"
        for loop in ("", "uvloop-", "node-")
        for style in ("timers", "executor")
    ]
    for style in "threads", "futures", "queue", "asyncio", *loops:
        for detail in ("all", "auto") if style == "threads" else ("auto",):
            lab = harness.Lab(work / f"{style}-{detail}")
            lab.folder.mkdir()
            try:
                services.run_shop(lab, style, count=6400, EEG_DETAIL=detail)
            finally:
                lab.end_processes()
            right, whole = services.score(lab.section("requests")["requests"])
            aim = ("99%, 95%", right >= 0.99 and whole >= 0.95)
            show(
                f"{style}, EEG_DETAIL={detail}: right, whole",
                f"{right:.2%}, {whole:.2%}",
                *aim,
            )
            shutil.rmtree(lab.folder)


def seconds_until_visible(lab, cluster):
    """From a call in a running process, whose shipper also follows Redis under load."""
    port, delays = harness.free_port(), []
    cluster.start_shipper("--follow", "--database=live", lab.trace)
    lab.start(*harness.redis_server(port))
    harness.wait_for_port(port)
    lab.start("redis-benchmark", "-p", port, "-l", "-q", "-t", "get", traced=False)
    script = "import os, sys\nfor _ in sys.stdin: os.fsync(os.open('.', 0))"
    caller = lab.start(harness.PYTHON, "-Sc", script, stdin=subprocess.PIPE)
    for count in range(1, 11):
        began = time.monotonic()
        print(file=caller.stdin, flush=True)
        rows = "events_raw FINAL WHERE name = 'fsync'"
        while cluster.count(rows, database="live") < count:
            time.sleep(0.1)
        delays.append(time.monotonic() - began)
        time.sleep(count / 10)
    return max(delays)


def fleet(work):
    lab = harness.Lab(work)
    cluster = Fleet(lab)
    try:
        port = harness.free_port()
        server = lab.start(*harness.redis_server(port))
        harness.wait_for_port(port)
        lab.run("redis-benchmark", "-p", port, "-q", "-n", 600000, "-t", "set,get")
        server.terminate()
        lab.finish(server)
        servers = [int(cluster.read(f"{shard}/pid")) for shard in (1, 2)]
        before = cpu_seconds(servers)
        seconds, ours, mib = usage_of(BUILD / "eeg-ship", *cluster.options, lab.trace)
        theirs = cpu_seconds(servers) - before
        events = cluster.count("events_raw FINAL")
        rate = events / seconds
        show(
            f"eeg-ship, {events:,} events of Redis",
            f"{rate:,.0f}/s",
            "500,000/s",
            rate >= 5e5,
        )
        show(
            "  as a share of eeg-dump --json's rate",
            f"{rate * dump_seconds(lab.trace) / events:.2f}",
        )
        show(
            "  its CPU for an event, and peak memory",
            f"{ours / events * 1e9:.0f} ns, {mib:.0f} MiB",
        )
        show("  the servers' CPU for an event", f"{theirs / events * 1e9:.0f} ns")
        began = time.monotonic()
        cluster.ask("slowest-stacks")
        show(
            "slowest-stacks over them", f"{events / (time.monotonic() - began):,.0f}/s"
        )
        (parts,) = cluster.ask(
            "SELECT sum(bytes_on_disk) / sum(rows) AS stored, sum(data_uncompressed_bytes) / sum(rows) AS sent"
            " FROM cluster('eeg', system.parts) WHERE active AND table = 'events_shard'"
        )
        show(
            "an event in a table, plain and on disk",
            f"{parts['sent']:.0f} B, {parts['stored']:.1f} B",
        )
        shutil.rmtree(lab.trace)
        delay = seconds_until_visible(lab, cluster)
        show(
            "longest of 10 waits to see a call in a query",
            f"{delay:.1f} s",
            "5 s",
            delay <= 5,
        )
    finally:
        lab.end_processes()
        cluster.control("stop")


def dump_seconds(trace):
    began = time.monotonic()
    subprocess.run(
        [BUILD / "eeg-dump", "--json", trace],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )
    return time.monotonic() - began
