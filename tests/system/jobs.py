# SPDX-License-Identifier: Apache-2.0
"""Running the jobs of tests/frameworks, each in a network of its own."""

import json
import re
import shlex
from collections import Counter

from harness import BUILD, PYTHON, ROOT, TOOLS, functions, lacking, need, wait_until

SOURCES = ROOT / "tests/frameworks"
LATE_NS = 50e6


def installed(name):
    folder = BUILD / "frameworks" / name
    return (
        folder if folder.exists() else lacking(f"{name} (tests/frameworks/install.sh)")
    )


def python_of(name):
    return PYTHON if name == "debian" else installed(name) / "bin/python"


def line_of(fault):
    lines = (SOURCES / "faults.py").read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if line.endswith(f"# {fault}"))


class Job:
    def __init__(self, lab, version, script):
        self.lab = lab
        self.words = python_of(version), SOURCES / script

    def start(self, scene, ranks=1, launcher=(), traced=True, **settings):
        """Both frameworks listen on every interface, whatever they are told."""
        python, script = self.words
        preload = [f"LD_PRELOAD={self.lab.library}"] if traced else []
        command = shlex.join(
            map(str, ["env", *preload, python, *launcher, script, scene])
        )
        script = f"{need('ip')} link set lo up; rm -f store; "
        script += (
            f"JOB_RANK=1 {command} & JOB_RANK=0 {command} && wait $!"
            if ranks == 2
            else command
        )
        quiet = {
            "NO_GCE_CHECK": "true",
            "GLOO_SOCKET_IFNAME": "lo",
            "TF_CPP_MIN_LOG_LEVEL": 2,
        }
        own = {
            "EEG_DIR": self.lab.trace,
            "PYTHONPYCACHEPREFIX": BUILD / "frameworks/bytecode",
            # Many containers set it, and each job would then compile its framework.
            "PYTHONDONTWRITEBYTECODE": None,
            "KERAS_HOME": self.lab.folder,
        }
        words = need("unshare"), "-rn", "sh", "-c", script
        return self.lab.start(*words, traced=False, **quiet, **own, **settings)

    def run(self, *arguments, **settings):
        lines = self.lab.finish(self.start(*arguments, **settings)).stdout.splitlines()
        return sorted(map(json.loads, lines), key=lambda result: result["rank"])


def outcome(results):
    return [{k: v for k, v in r.items() if k not in ("pid", "ops")} for r in results]


def window_of(dump, pid):
    marks = [
        e
        for e in dump.named("clock_nanosleep", "select")
        if e["pid"] == pid and "mark_window" in functions(e)
    ]
    start, end = (mark["ts"] for mark in marks)
    return [
        e
        for e in dump.events
        if e["kind"] == "span" and e["pid"] == pid and start < e["ts"] < end
    ]


def dump_after_start_up(lab):
    """The imports, with their stacks, would take gigabytes as text."""
    lines = lab.tool("dump", lab.trace).stdout
    first = re.search(r"(?m)^ *(\S+) .* span (__inference|Optimizer|failing)", lines)
    return lab.dump(f"--from={first[1]}s", lab.trace)


def differences(ours, theirs):
    ours, theirs = Counter(ours), Counter(theirs)
    return {
        name: ours[name] - theirs[name]
        for name in ours | theirs
        if ours[name] != theirs[name]
    }


def assert_split_adds_up(steps, count):
    assert len(steps["steps"]) == count
    assert sum(step["dur"] for step in steps["steps"]) == steps["ranks"][0]["total_ns"]
    for rank in steps["ranks"]:
        parts = [
            rank[f"{p}_ns"]
            for p in (
                "compute",
                "queueing",
                "communication",
                "input",
                "waiting",
                "other",
            )
        ]
        assert min(parts) >= 0 and sum(parts) == rank["total_ns"] and rank["compute_ns"]
    assert (
        steps["slowest_path"]["path_ns"] == steps["steps"][0]["dur"] >= steps["p99_ns"]
    )


def assert_names_late_rank(lab, results, rank, fault):
    steps = lab.section("steps")
    assert_split_adds_up(steps, 20)
    (straggler,) = steps["stragglers"]
    assert straggler["pid"] == results[rank]["pid"] and straggler["late_steps"] >= 18
    assert LATE_NS / 2 < straggler["late_ns"] < LATE_NS * 2
    assert straggler["state"] == ("sleep" if fault == "sleep" else "running")
    assert f"load_batch (faults.py:{line_of(fault)})" in straggler["text"]
    healthy = next(r for r in steps["ranks"] if r["pid"] != straggler["pid"])
    assert healthy["waiting_ns"] > 20 * LATE_NS / 2
    return steps


def assert_names_absent_rank(lab, process, collective):
    def is_hung():
        picture = json.loads(watcher.stdout.readline())
        spans = [span for span in picture["spans"] if span["type"] == "collective"]
        live.update(picture)
        return any(span["in_flight"] and span["p50_ns"] > 1e9 for span in spans)

    assert process.stdout.readline() == "hanging\n"
    live, watcher = {}, lab.start(TOOLS / "eeg-top", "--json", lab.trace, traced=False)
    wait_until(is_hung, "the hang")
    lab.end_processes()
    stuck = lab.section("stuck")
    (found,) = stuck["collectives"]
    (missing,), (waiting,) = found["missing"], found["waiting"]
    assert found["name"] == collective and missing["pid"] != waiting["pid"]
    assert stuck["culprits"][0]["pid"] == missing["pid"]
    assert missing["stack"][0]["line"] == line_of("hang")
    main = next(t for t in live["threads"] if t["tid"] == waiting["pid"])
    assert main["waits_for"]["pid"] == missing["pid"]
    finding = lab.report()["findings"][0]["text"]
    assert (
        f"pid {missing['pid']}), which never entered it" in finding
        and "load_batch" in finding
    )
