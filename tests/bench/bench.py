# SPDX-License-Identifier: Apache-2.0
"""Speed and size, beside a peer in the same run. Arguments pick benchmarks."""

import contextlib
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import browser
import harness
import jobs
import services
import test_clocks
from fleet import Fleet
from harness import BUILD, ROOT

REPEATS = 7
PAIRS = 1_000_000
missed = []


def show(what, figure, target="", met=True):
    print(f"{what:<50} {figure:>14}  {target}{'' if met else '  MISSED'}", flush=True)
    if not met:
        missed.append(what)


def output(*command, **settings):
    words = [str(word) for word in command]
    return subprocess.check_output(words, env={**os.environ, **settings}, text=True)


def measure(*command):
    """Seconds and peak resident MiB."""
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, command
    return time.monotonic() - start, usage.ru_maxrss / 1024


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*"))


def recorded_calls(trace):
    report = json.loads(output(BUILD / "eeg-report", "--json", trace))
    assert report["lost_events"] == 0
    return sum(call["count"] - call["folded"] for call in report["calls"])


def mutex(work):
    program, trace = [BUILD / "tests/bench/mutex", PAIRS], work / "trace"
    ours = {"LD_PRELOAD": str(BUILD / "libeegpre.so"), "EEG_DIR": str(trace)}
    pause = '"$0" pause "$EEG_DIR" >/dev/null && exec "$@"'
    ways = {
        "untraced": lambda: output(*program),
        "uftrace": lambda: output(
            "uftrace", "record", "--force", "-d", trace, *program
        ),
        "paused": lambda: output(
            "sh", "-c", pause, BUILD / "eeg-ctl", *program, **ours
        ),
        "auto": lambda: output(*program, **ours),
        "all": lambda: output(*program, **ours, EEG_DETAIL="all"),
    }
    best = dict.fromkeys(ways, float("inf"))
    for _ in range(REPEATS):
        for name, way in ways.items():
            shutil.rmtree(trace, ignore_errors=True)
            best[name] = min(best[name], float(way()))
    added = {name: ns - best["untraced"] for name, ns in best.items()}
    assert recorded_calls(trace) >= 2 * PAIRS
    show("free mutex call, untraced", f"{best['untraced']:.1f} ns")
    show("added by uftrace record --force, no stack", f"{added['uftrace']:.1f} ns")
    show("added by EEG_DETAIL=all, with its stack", f"{added['all']:.1f} ns")
    ratio = added["all"] / added["uftrace"]
    show("  as a share of uftrace's", f"{ratio:.3f}", "at most 1/3", ratio <= 1 / 3)
    show("added by EEG_DETAIL=auto", f"{added['auto']:.1f} ns")
    show("  as a share of uftrace's", f"{added['auto'] / added['uftrace']:.3f}")
    show("added while paused", f"{added['paused']:.1f} ns")
    show("process file, EEG_DETAIL=all", f"{size_of(trace) / PAIRS / 2:.1f} B/call")


def calls(work):
    (work / "libcuda.so.1").symlink_to(BUILD / "tests/bench/libcalls.so")
    trace, found = work / "trace", {"LD_LIBRARY_PATH": str(work)}
    ours = {"LD_PRELOAD": str(BUILD / "libeegpre.so"), "EEG_DIR": str(trace), **found}
    for way, what, peer, settings in [
        ("driver", "a plain driver call", ["--force"], {}),
        ("launch", "a decoded kernel launch", ["--force"], {}),
        ("probe", "a probe", ["-P", "probed"], {"EEG_PROBE": "probed"}),
    ]:
        program = BUILD / "tests/bench/calls", way, PAIRS
        runs = [
            (program, found),
            (("uftrace", "record", *peer, "-d", trace, *program), found),
            (program, {**ours, **settings}),
        ]
        best = [float("inf")] * len(runs)
        for _ in range(REPEATS):
            for i, (command, environment) in enumerate(runs):
                shutil.rmtree(trace, ignore_errors=True)
                best[i] = min(best[i], float(output(*command, **environment)))
                assert i == 0 or size_of(trace) > 3 * PAIRS
        theirs, added = best[1] - best[0], best[2] - best[0]
        met = added <= max(100, theirs / 2)
        show(
            f"added to {what}",
            f"{added:.1f} ns",
            "at most 100, or half of uftrace's",
            met,
        )
        show("  by uftrace, with no stack", f"{theirs:.1f} ns")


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
    for built in [BUILD / "libeegpre.so", *BUILD.glob("eeg-*")]:
        (work / built.name).symlink_to(built)
    output("bash", ROOT / "tools/demo.sh", work)
    merged = work / "demo/run.eeg"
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


def family_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *map(int, children)]


def peak_mib(pids):
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in pids]
    return sum(int(kib) for kib in re.findall(r"VmHWM:\s*(\d+)", "".join(texts))) / 1024


def cpu_seconds(pids):
    return (
        sum(int(Path(f"/proc/{p}/schedstat").read_text().split()[0]) for p in pids)
        / 1e9
    )


def timed(action, *arguments, **settings):
    start = time.monotonic()
    action(*arguments, **settings)
    return time.monotonic() - start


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


def requests(work):
    for style in "threads", "futures", "queue", "asyncio", "timers", "executor":
        for detail in "all", "auto":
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
                *(aim if (style, detail) == ("threads", "all") else ()),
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
        before, began = cpu_seconds(servers), time.monotonic()
        shipper = cluster.start_shipper(lab.trace)
        usage = os.wait4(shipper.pid, 0)[2]
        seconds, theirs = time.monotonic() - began, cpu_seconds(servers) - before
        shipper.returncode = 0
        events, ours = (
            cluster.count("events_raw FINAL"),
            usage.ru_utime + usage.ru_stime,
        )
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
            f"{ours / events * 1e9:.0f} ns, {usage.ru_maxrss / 1024:.0f} MiB",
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


def race(job, scene, ranks, ways, **settings):
    """All ways are alive at once, and take turns. Gives the plain step, and the others' ratios to it."""
    bursts, racers, times = 60, {}, {name: [] for name in ways}
    shutil.rmtree(job.lab.trace, ignore_errors=True)
    for name, way in ways.items():
        folder = tempfile.mkdtemp(dir=job.lab.folder)
        racers[name] = job.start(
            scene,
            ranks,
            cwd=folder,
            stdin=subprocess.PIPE,
            BURSTS=bursts,
            **way,
            **settings,
        )
    for burst in range(bursts):
        for name in list(ways)[:: 1 if burst % 2 else -1]:
            print(file=racers[name].stdin, flush=True)
            times[name].append(int(racers[name].stdout.readline()))
    for process in racers.values():
        job.lab.finish(process)
    plain = times.pop("plain")
    ratios = (
        statistics.median(a / b for a, b in zip(one, plain)) for one in times.values()
    )
    return statistics.median(plain), *ratios


def train_on(work, version, script, pair):
    job = jobs.Job(harness.Lab(work), version, script)
    ways = {"plain": {"traced": False}, "ours": {}}
    profiled = {"profiled": {"traced": False, "PROFILE": 2}}
    step_ns, *ratios = race(job, "train", 1, ways | profiled, STEPS=50)
    steps = job.lab.section("steps")
    ops = sum(op["count"] for op in steps["ops"]) / len(steps["steps"])
    ours, theirs = ((ratio - 1) * step_ns / ops for ratio in ratios)
    name = "Debian's PyTorch" if version == "debian" else version
    show(
        f"{name}: added to each op",
        f"{ours:.0f} ns",
        "less than its profiler",
        ours < theirs,
    )
    show("  by its own profiler", f"{theirs:.0f} ns")
    show(
        f"  a step of {ops:.0f} ops in {step_ns / 1e3:.0f} us takes",
        f"{ratios[0]:.2f} times",
    )
    for what, scene, ranks in ("one rank", "train", 1), ("two ranks", pair, 2):
        step_ns, ratio = race(
            job,
            scene,
            ranks,
            ways,
            STEPS=10,
            WIDTH=512 if version == "debian" else 1536,
        )
        show(
            f"  a step of {step_ns / 1e6:.1f} ms on {what} takes",
            f"{ratio:.3f} times",
            "at most 1.03",
            ratio <= 1.03,
        )


def training(work):
    if not (BUILD / "frameworks/tensorflow-2.22").exists():
        print(
            "skipped the frameworks (sh tools/deps.sh all; sh tests/frameworks/install.sh build)"
        )
        return
    for version in "debian", *(path.name for path in BUILD.glob("frameworks/torch-*")):
        train_on(work, version, "torch_job.py", "ddp")
    train_on(work, "tensorflow-2.22", "tf_job.py", "workers")


def record(work):
    trace, program = work / "trace", (BUILD / "tests/bench/turns", 800_000)
    library = f"LD_PRELOAD={BUILD}/libeegpre.so", f"EEG_DIR={trace}"
    ways = {
        "library": ("env", *library),
        "eeg-record": (BUILD / "eeg-record", "-o", trace),
    }
    best = dict.fromkeys(ways, float("inf"))
    for _ in range(3):
        for name, way in ways.items():
            shutil.rmtree(trace, ignore_errors=True)
            words = "taskset", "-c", min(os.sched_getaffinity(0)), *program
            best[name] = min(best[name], measure(*map(str, (*way, *words)))[0])
    with subprocess.Popen([BUILD / "eeg-dump", trace], stdout=subprocess.PIPE) as dump:
        switches = sum(b" offcpu " in line for line in dump.stdout)
    added = (best["eeg-record"] - best["library"]) / switches * 1e6
    show("added by eeg-record to a context switch", f"{added:.2f} us")
    show(
        "  a job of nothing else takes",
        f"{best['eeg-record'] / best['library']:.2f} times",
    )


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


def main():
    benchmarks = {
        benchmark.__name__: benchmark
        for benchmark in (
            mutex,
            calls,
            merge,
            redis,
            reports,
            view,
            top,
            training,
            requests,
            fleet,
            record,
            clocks,
        )
    }
    unknown = set(sys.argv[1:]) - set(benchmarks)
    if unknown:
        sys.exit(f"bench: no such benchmark: {' '.join(unknown)}")
    if not shutil.which("uftrace"):
        sys.exit("bench: uftrace is missing; run 'make deps'")
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory(dir=BUILD) as work:
            benchmarks[name](Path(work))
    print(f"{len(missed)} targets missed")


main()
