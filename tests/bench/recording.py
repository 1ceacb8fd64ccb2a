# SPDX-License-Identifier: Apache-2.0
"""What recording costs: for a call, for real programs, and in pauses and memory."""

import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import harness
from harness import BUILD, LIBRARY, NOBODY
from measuring import (
    PAIRS,
    measure,
    output,
    recorded_calls,
    show,
    size_of,
    timed,
)

REPEATS = 7
COSTS = BUILD / "tests/bench/costs"
UFTRACE = "uftrace", "record", "--force", "-d"


def ours(trace, **settings):
    return {"LD_PRELOAD": str(LIBRARY), "EEG_DIR": str(trace), **settings}


def added_by(ways, trace, repeats=REPEATS):
    """The best of interleaved runs of each way, less the first's. The last's trace stays."""
    best = dict.fromkeys(ways, float("inf"))
    for _ in range(repeats):
        for name, way in ways.items():
            shutil.rmtree(trace, ignore_errors=True)
            best[name] = min(best[name], float(way()))
    base = next(iter(best.values()))
    return base, {name: figure - base for name, figure in best.items()}


def show_share(what, added, peer, divisor=None, unit="ns"):
    figure = f"{added:.1f} {unit}, 1/{peer / max(added, 0.001):.1f}"
    show(
        what,
        figure,
        *([f"1/{divisor} of uftrace's", added * divisor <= peer] if divisor else []),
    )


@contextlib.contextmanager
def lttng_session():
    """A private daemon. As root it would be the machine's, so it runs as nobody."""
    with tempfile.TemporaryDirectory() as home:
        lab, user = harness.Lab(Path(home)), None if os.geteuid() else NOBODY
        os.chown(home, user or -1, user or -1)
        program = shutil.copy(BUILD / "tests/bench/mutex", home)
        own = {"traced": False, "user": user, "LTTNG_HOME": home, "HOME": home}
        wrapper = "liblttng-ust-pthread-wrapper.so.1"

        def lttng(*words, status=0):
            return lab.run("lttng", "--no-sessiond", *words, status=status, **own)

        def run():
            lttng("create", "bench", f"--output={home}/trace")
            lttng("enable-channel", "-u", "--subbuf-size=4M", "--num-subbuf=8", "all")
            lttng("enable-event", "-u", "-c", "all", "lttng_ust_pthread:*")
            lttng("start")
            figure = lab.run(program, PAIRS, LD_PRELOAD=wrapper, **own).stdout
            lttng("destroy")
            assert size_of(lab.trace) > 10 * PAIRS
            shutil.rmtree(lab.trace)
            return figure

        try:
            lab.start("lttng-sessiond", "--no-kernel", **own)
            harness.wait_until(
                lambda: not lttng("list", status=None).returncode, "LTTng"
            )
            yield run
        finally:
            lab.end_processes()


def mutex(work):
    program, trace = [BUILD / "tests/bench/mutex", PAIRS], work / "trace"
    pause = '"$0" pause "$EEG_DIR" >/dev/null && exec "$@"'
    with lttng_session() as lttng:
        ways = {
            "untraced": lambda: output(*program),
            "uftrace": lambda: output(*UFTRACE, trace, *program),
            "LTTng-UST": lttng,
            "the bare floor": lambda: output(
                *program, LD_PRELOAD=str(BUILD / "tests/bench/libfloor.so")
            ),
            "ours, paused": lambda: output(
                "sh", "-c", pause, BUILD / "eeg-ctl", *program, **ours(trace)
            ),
            "ours, by default": lambda: output(*program, **ours(trace)),
            "EEG_DETAIL=all": lambda: output(*program, **ours(trace, EEG_DETAIL="all")),
        }
        base, added = added_by(ways, trace)
    assert recorded_calls(trace) >= 2 * PAIRS
    show("free mutex call, untraced", f"{base:.1f} ns")
    aims = {"ours, by default": 15, "EEG_DETAIL=all": 5.9}
    for name in list(ways)[1:]:
        show_share(f"  added by {name}", added[name], added["uftrace"], aims.get(name))
    size = size_of(trace) / PAIRS / 2
    show("process file, EEG_DETAIL=all", f"{size:.1f} B/call", "8 B", size <= 8)


def copies(work):
    program, trace = [COSTS, "copies", 4 * PAIRS], work / "trace"
    ways = {
        "untraced": lambda: output(*program),
        "uftrace": lambda: output(*UFTRACE, trace, *program),
        "ours": lambda: output(*program, **ours(trace)),
    }
    base, added = added_by(ways, trace)
    show("16-byte memcpy, untraced", f"{base:.1f} ns")
    show("  added by uftrace", f"{added['uftrace']:.1f} ns")
    show_share("  added by ours, by default", added["ours"], added["uftrace"], 30)


def threads(work):
    """Two processes show what two busy CPUs cost, as when they share a core."""
    trace = work / "trace"

    def in_processes(settings):
        words = "sh", "-c", '"$@" & "$@"; wait', "-", COSTS, "one", 4 * PAIRS
        return statistics.mean(map(float, output(*words, **settings).split()))

    for detail in "auto", "all":
        settings = ours(trace, EEG_DETAIL=detail)
        ways = {
            "one": lambda s=settings: output(COSTS, "one", 4 * PAIRS, **s),
            "two": lambda s=settings: output(COSTS, "two", 4 * PAIRS, **s),
            "apart": lambda s=settings: in_processes(s),
        }
        one, added = added_by(ways, trace, 15)
        ratio = 1 + added["two"] / one
        show(
            f"two threads against one, EEG_DETAIL={detail}",
            f"{ratio:.2f} times",
            "1, within a tenth",
            ratio <= 1.1,
        )
        show("  two processes against one", f"{1 + added['apart'] / one:.2f} times")


def start(work):
    trace, program = work / "trace", BUILD / "tests/bench/floor"
    ways = {
        "untraced": lambda: timed(output, program) * 1e6,
        "uftrace": lambda: timed(output, *UFTRACE, trace, program) * 1e6,
        "ours": lambda: timed(output, program, **ours(trace)) * 1e6,
    }
    base, added = added_by(ways, trace, repeats=60)
    show("starting and ending a process, untraced", f"{base:.0f} us")
    show("  added by uftrace", f"{added['uftrace']:.0f} us")
    show_share("  added by ours", added["ours"], added["uftrace"], 10, "us")


def pauses(work):
    """From outside, so the machine's own pauses count too."""
    laps = output(COSTS, "pauses", 40 * PAIRS, **ours(work, EEG_DETAIL="all")).split()
    blocks = size_of(work) // (32 << 10)
    longest = sorted(map(int, laps))[-blocks:]
    p99 = longest[len(longest) * 99 // 100] / 1000
    show(
        f"pause for a new block, of {blocks:,}: median",
        f"{statistics.median(longest) / 1000:.0f} us",
    )
    show("  p99", f"{p99:.0f} us", "250 us", p99 < 250)


def memory(work):
    def added_kib(count):
        traced = output(
            COSTS, "memory", count, **ours(work / "trace", EEG_DETAIL="all")
        )
        pairs = zip(traced.split(), output(COSTS, "memory", count).split())
        return [int(one) - int(other) for one, other in pairs]

    one, many = added_kib(1), added_kib(101)
    each, growth = (max(many) - max(one)) / 100, one[-1] - one[0]
    show(
        "resident memory of a process",
        f"{max(one) / 1024:.1f} MiB",
        "8 MiB",
        max(one) <= 8192,
    )
    show("  of each further thread", f"{each:.0f} KiB", "256 KiB", each <= 256)
    show("  growth over 13 million calls", f"{growth} KiB", "flat", growth < 256)


def show_slowdown(what, cost_of, turns, aim):
    """Traced and untraced take turns, and the median of their ratios counts."""
    ratios = []
    for turn in range(turns):
        costs = {traced: cost_of(traced) for traced in (turn % 2 == 0, turn % 2 == 1)}
        ratios.append(costs[True] / costs[False])
    low, ratio, high = statistics.quantiles(ratios)
    show(what, f"{ratio:.3f} ({low:.2f} to {high:.2f})", f"{aim} times", ratio <= aim)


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
