# SPDX-License-Identifier: Apache-2.0
"""Merging, reports, the viewers and clocks."""

import contextlib
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import browser
import harness
import test_clocks
from harness import BUILD
from measuring import PAIRS, cpu_seconds, measure, output, recorded_calls, show, timed


def merge_generated(work, label, repeats, **settings):
    trace = work / "generated"
    output(BUILD / "tests/generate", trace, *(f"{k}={v}" for k, v in settings.items()))
    events = 2 * settings["links"] * settings["rounds"] * (2 + settings["locks"])
    return time_merge(work, label, repeats, trace, events)


def time_merge(work, label, repeats, trace, events):
    command = BUILD / "eeg-merge", "-o", work / "run.eeg", trace
    seconds, memory = min(measure(*command) for _ in range(repeats))
    shutil.rmtree(trace)
    rate = events / seconds / 1e6
    show(f"merge, {label}", f"{rate:.1f} M events/s", "at least 10", rate >= 10)
    show("  peak memory", f"{memory:.0f} MiB", "under 512", memory < 512)
    return seconds


def merge(work):
    merge_recorded(work)
    cluster = {"hosts": 8, "links": 20, "locks": 3}
    small = merge_generated(
        work, "10 M events, 40% messages", 3, rounds=50_000, seconds=10, **cluster
    )
    large = merge_generated(
        work, "100 M events, 40% messages", 2, rounds=500_000, seconds=100, **cluster
    )
    show(
        "  ten times the input takes",
        f"{large / small:.1f} times",
        "at most 11",
        large / small <= 11,
    )
    merge_generated(
        work,
        "100 M events in 10,000 files, 100 hosts",
        2,
        hosts=100,
        links=5000,
        locks=3,
        rounds=2000,
        seconds=10,
    )


def merge_recorded(work):
    trace, rounds = work / "trace", 12_500_000
    ours = {"LD_PRELOAD": str(BUILD / "libeegpre.so"), "EEG_DIR": str(trace)}
    output(BUILD / "tests/programs/loop", 4, rounds, EEG_DETAIL="all", **ours)
    time_merge(work, "100 M recorded mutex calls", 2, trace, 8 * rounds)


def redis(work):
    lab, port, merged = harness.Lab(work), harness.free_port(), work / "run.eeg"
    server = lab.start(*harness.redis_server(port), EEG_HOST="server")
    harness.wait_for_port(port)
    load = (
        "redis-benchmark",
        "-p",
        port,
        "-n",
        20000,
        "-c",
        10,
        "-t",
        "set,get",
        "--csv",
    )
    lab.run(*load, EEG_HOST="client")
    server.terminate()
    lab.finish(server)
    lab.tool("merge", "-o", merged, lab.trace)
    size = merged.stat().st_size / recorded_calls(merged)
    show("merged Redis trace", f"{size:.1f} B/event", "at most 8", size <= 8)


def reports(work):
    trace, theirs = work / "trace", work / "uftrace"
    program = BUILD / "tests/bench/mutex", 5 * PAIRS
    ours = {"LD_PRELOAD": str(BUILD / "libeegpre.so"), "EEG_DIR": str(trace)}
    output(*program, EEG_DETAIL="all", **ours)
    output("uftrace", "record", "--force", "-d", theirs, *program)
    commands = (BUILD / "eeg-report", trace), ("uftrace", "report", "-d", theirs)
    times = [[measure(*command)[0] for command in commands] for _ in range(3)]
    rate, peer = (10 * PAIRS / min(column) / 1e6 for column in zip(*times))
    show(
        "summary of process files",
        f"{rate:.1f} M calls/s",
        "at least uftrace's",
        rate >= peer,
    )
    show("  uftrace report", f"{peer:.1f} M calls/s")
    shutil.rmtree(trace)
    # Every wait is on the path: two threads pass a turn to and fro.
    output(BUILD / "tests/bench/turns", 10 * PAIRS, EEG_DETAIL="all", **ours)
    assert recorded_calls(trace) >= 10 * PAIRS
    seconds, memory = min(
        measure(BUILD / "eeg-report", "path", trace) for _ in range(3)
    )
    show(
        "path of 10 M events, from process files",
        f"{seconds:.2f} s",
        "under 5",
        seconds < 5,
    )
    show("  peak memory", f"{memory:.0f} MiB", "under 512", memory < 512)


def findings(work):
    trace, merged = work / "generated", work / "run.eeg"
    sizes = "hosts=8", "links=20", "locks=3", "rounds=500000", "seconds=100"
    output(BUILD / "tests/generate", trace, *sizes)
    output(BUILD / "eeg-merge", "-q", "-o", merged, trace)
    shutil.rmtree(trace)
    command = BUILD / "eeg-report", merged
    seconds = min(time_to_first_line(*command) for _ in range(3))
    whole, memory = measure(*command)
    show(
        "findings of 100 M merged events", f"{seconds:.2f} s", "within 3", seconds <= 3
    )
    show("  the whole summary", f"{whole:.1f} s")
    show("  peak memory", f"{memory:.0f} MiB", "under 512", memory < 512)


def time_to_first_line(*command):
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert b"of the run" in child.stdout.readline()
        child.kill()
        return time.monotonic() - start


def family_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *map(int, children)]


def peak_mib(pids):
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in pids]
    return sum(int(kib) for kib in re.findall(r"VmHWM:\s*(\d+)", "".join(texts))) / 1024


def zoom_times(server, outline):
    """Windows from the whole trace down to 20 ns, each 700 columns by 60 rows."""
    rows = ["k0", *(f"t{thread['id']}" for thread in outline["threads"][:60])]
    choice, times, length = random.Random(0), [], outline["to"]
    while length > 20:
        for _ in range(3):
            start = choice.randrange(outline["to"] - length + 1)
            times.append(timed(server.tile, rows, start, start + length, columns=700))
        length //= 2
    return times


def view(work):
    if not shutil.which("chromedriver"):
        print("skipped eeg-view, which needs Chromium (sh tools/deps.sh all)")
        return
    lab, trace = harness.Lab(work), work / "generated"
    sizes = "hosts=8", "links=20", "locks=3", "rounds=500000", "seconds=100"
    output(BUILD / "tests/generate", trace, *sizes)
    output(BUILD / "eeg-merge", "-q", "-o", work / "run.eeg", trace)
    shutil.rmtree(trace)
    page = browser.Page()
    try:
        start = time.monotonic()
        server = browser.Server(lab, "run.eeg")
        page.driver.get(server.url)
        page.wait_for('#stage[aria-busy="false"]')
        paint = time.monotonic() - start
    finally:
        page.driver.quit()
    outline, memory = server.ask("outline"), 0
    assert outline["events"] >= 100_000_000
    times = zoom_times(server, outline)
    while "progress" in server.ask("study"):
        with contextlib.suppress(OSError):
            memory = max(memory, peak_mib(family_of(server.process.pid)))
        time.sleep(0.05)
    found = time.monotonic() - start
    times += zoom_times(server, outline)
    memory = max(memory, peak_mib([server.process.pid]))
    server.stop()
    show(
        "eeg-view, 100 M events: first paint", f"{paint:.2f} s", "within 1", paint <= 1
    )
    show("  findings and arrows", f"{found:.0f} s")
    worst = max(times) * 1000
    show(
        f"  slowest of {len(times)} zooms",
        f"{worst:.0f} ms",
        "within 100",
        worst <= 100,
    )
    show(
        "  peak memory, with its analysis",
        f"{memory:.0f} MiB",
        "under 256",
        memory < 256,
    )


def pages(work):
    for what, count in ("threads", 60_000), ("forks", 10_000):
        trace, merged = work / what, work / f"{what}.eeg"
        settings = {"LD_PRELOAD": str(harness.LIBRARY), "EEG_DIR": str(trace)}
        output(harness.PROGRAMS / "scale", what, count, **settings)
        output(BUILD / "eeg-merge", "-q", "-o", merged, trace)
        shutil.rmtree(trace)
        command = BUILD / "eeg-view", "--html", work / "page.html", merged
        for label, window, limit in [
            (f"eeg-view --html, {count:,} short {what}", [], 128),
            ("  a window of 10 ms", ["--from=100ms", "--to=110ms"], 64),
        ]:
            _, memory = measure(*command, *window)
            show(label, f"{memory:.0f} MiB", f"under {limit}", memory < limit)


def top(work):
    lab, port, seconds = harness.Lab(work), harness.free_port(), 20
    tmux = "tmux", "-f", "/dev/null", "-S", work / "tmux"
    try:
        server = lab.start(*harness.redis_server(port))
        harness.wait_for_port(port)
        lab.start(
            "redis-benchmark", "-p", port, "-l", "-q", "-t", "set,get", traced=False
        )
        output(*tmux, "new-session", "-d", BUILD / "eeg-top", lab.trace)
        time.sleep(5)
        ours = family_of(int(output(*tmux, "display", "-p", "#{pane_pid}")))
        before = cpu_seconds(ours), cpu_seconds([server.pid]), peak_mib(ours)
        time.sleep(seconds)
        after = cpu_seconds(ours), cpu_seconds([server.pid]), peak_mib(ours)
        output(*tmux, "kill-server")
    finally:
        lab.end_processes()
    cpu, peer = ((after[i] - before[i]) / seconds * 100 for i in range(2))
    show("eeg-top following Redis under load", f"{cpu:.1f}% CPU", "under 5", cpu < 5)
    show("  Redis itself", f"{peer:.1f}% CPU")
    growth = after[2] - before[2]
    show("  its memory", f"{after[2]:.1f} MiB")
    show(f"  growth in {seconds} s", f"{growth:.1f} MiB", "under 1", growth < 1)


def clocks(work):
    def judge(what, host, report, errors, target):
        error, bound = errors[host] / 1000, report.host(host)["error_bound_ns"] / 1000
        show(
            what,
            f"{error:.1f} us",
            f"at most {target or 'the bound'}",
            error <= min(target or bound, bound),
        )
        show("  its bound", f"{bound:.1f} us")

    lab = harness.Lab(work)
    chain = test_clocks.run_chain(lab, "abcd")
    judge(
        "true error, end of a chain of four hosts",
        "d",
        *test_clocks.assert_within_bounds(lab, chain)[1:],
        10,
    )
    if os.geteuid() != 0:
        print("skipped the delayed networks, which need root")
        return
    for what, wire, target in [
        ("1 or 2 ms each way, with loss", f"-d {test_clocks.JITTERY} -l 0.5", 100),
        ("3 ms one way and 1 ms back", "-d LR3 -d RL1", None),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            lab = harness.Lab(Path(folder))
            network = test_clocks.Network(lab)
            try:
                network.connect(*wire.split())
                results = test_clocks.run_across(lab, network, "tcp", "10.9.0.2", 7000)
            finally:
                network.remove()
        judge(f"true error, {what}", "b", *results[1:], target)
