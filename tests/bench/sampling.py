# SPDX-License-Identifier: Apache-2.0
"""What the library's samples cost, and how well they agree with other profilers'."""

import json
import os
import re
import shutil
import sys
import sysconfig
from collections import Counter
from pathlib import Path

from harness import BUILD
from measuring import from_pypi, output, show, timed
from recording import COSTS, ours, show_slowdown

STDLIB = Path(sysconfig.get_path("stdlib"))
LOOP = "def f(n): return f(n - 1) if n else sum(i * i for i in range(5_000_000))\nf(20)"
DIFF = f"""import difflib
a, b = (open(f"{STDLIB}/{{name}}.py").read()[:12000] for name in ("argparse", "optparse"))
difflib.SequenceMatcher(None, a, b, autojunk=False).ratio()"""
PARSE = f"""import ast, glob
for name in sorted(glob.glob("{STDLIB}/*.py")) * 5: ast.unparse(ast.parse(open(name).read()))"""
PERL = 'my %h; for (1..2e7) { $h{$_ % 9973} .= "x"; "a$_" =~ /(\\d)5/ }'


def samples(work):
    trace, text = work / "trace", work / "text"
    text.write_bytes(b"".join(f.read_bytes() for f in sorted(STDLIB.glob("*.py"))) * 2)

    def run(sampled, *command):
        shutil.rmtree(trace, ignore_errors=True)
        return output(*command, **ours(trace, EEG_DISABLE="" if sampled else "samples"))

    for what, command in (
        ("pigz", ("pigz", "-kf", text)),
        ("a Python loop", (sys.executable, "-Sc", LOOP)),
    ):
        show_slowdown(
            f"{what}, sampled against not",
            lambda on, c=command: timed(run, on, *c),
            60,
            1.005,
        )
    cpu = str(min(os.sched_getaffinity(0)))
    costs = [
        [
            float(run(on, "taskset", "-c", cpu, COSTS, "starts", 3000))
            for on in (False, True)
        ]
        for _ in range(9)
    ]
    without, sampled = (min(column) / 1000 for column in zip(*costs))
    show(
        "added to a thread's start and end",
        f"{sampled - without:.1f} us",
        "5 us",
        sampled - without <= 5,
    )


def our_shares(trace, command, is_python):
    shutil.rmtree(trace, ignore_errors=True)
    output(*command, **ours(trace, EEG_DISABLE="" if is_python else "python"))
    counts = Counter()
    for line in output(BUILD / "eeg-dump", "--json", trace).splitlines():
        event = json.loads(line)
        if event.get("name") == "sample":
            frames = [
                f for f in event["stack"] if not is_python or f["module"] == "[python]"
            ]
            counts[frames[0]["function"].split("(")[0] if frames else ""] += 1
    return counts


def perfs_shares(work, command):
    output(
        "perf",
        "record",
        "-q",
        "-e",
        "cpu-clock",
        "-F",
        999,
        "-o",
        work / "data",
        *command,
    )
    lines = output("perf", "script", "-i", work / "data", "-F", "ip,sym").splitlines()
    # glibc has two names for one function.
    return Counter(
        line.split(None, 1)[1].strip().replace("memmove", "memcpy") for line in lines
    )


def spys_shares(work, command):
    spy = from_pypi("py-spy")
    os.spawnv(
        os.P_WAIT,
        spy,
        [
            str(w)
            for w in (
                spy,
                "record",
                "-r",
                250,
                "-f",
                "raw",
                "-o",
                work / "raw",
                "--",
                *command,
            )
        ],
    )
    counts = Counter()
    for stack, count in re.findall(r"^(.*) (\d+)$", (work / "raw").read_text(), re.M):
        counts[stack.split(";")[-1].split(" (")[0].split(".")[-1]] += int(count)
    return counts


def shares(work):
    """Of the five functions that the other profiler names most, by their own time."""
    source = work / "all.cpp"
    source.write_text(
        "#include <regex>\nbool f(const char *s) { return std::regex_match(s, std::regex(s)); }"
    )
    compiler = output("g++", "-print-prog-name=cc1plus").strip()
    output("g++", "-E", source, "-o", work / "all.ii")
    programs = {
        "perl": ("perl", "-e", PERL),
        "cc1plus": (
            compiler,
            "-quiet",
            "-O2",
            "-fpreprocessed",
            work / "all.ii",
            "-o",
            os.devnull,
        ),
        "the Python interpreter": (sys.executable, "-c", DIFF),
        "difflib": (sys.executable, "-c", DIFF),
        "ast": (sys.executable, "-c", PARSE),
    }
    for name, command in programs.items():
        is_python = name in ("difflib", "ast")
        theirs = (spys_shares if is_python else perfs_shares)(work, command)
        own = our_shares(work / "trace", command, is_python)
        top = [f for f, _ in theirs.most_common(7) if f and f != "[unknown]"][:5]
        worst = max(
            100 * abs(own[f] / own.total() - theirs[f] / theirs.total()) for f in top
        )
        show(
            f"{name}: {top[0][:22]} has {100 * theirs[top[0]] / theirs.total():.0f}%",
            f"{worst:.1f} points",
            "within 5",
            worst <= 5,
        )
