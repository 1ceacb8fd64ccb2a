# SPDX-License-Identifier: Apache-2.0
"""What all benchmarks measure and print with."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time

from harness import BUILD, ROOT

PAIRS = 1_000_000
missed = []


def show(what, figure, target="", met=True):
    print(f"{what:<50} {figure:>14}  {target}{'' if met else '  MISSED'}", flush=True)
    if not met:
        missed.append(what)


def output(*command, **settings):
    words = [str(word) for word in command]
    return subprocess.check_output(words, env={**os.environ, **settings}, text=True)


@functools.cache
def from_pypi(program):
    folder = BUILD / "bench"
    output(sys.executable, "-m", "venv", folder)
    output(folder / "bin/pip", "install", "-qr", ROOT / "tests/bench/requirements.txt")
    return folder / "bin" / program


def usage_of(*command):
    """Seconds, CPU seconds and peak resident MiB. A child of this process would inherit its peak."""
    with tempfile.NamedTemporaryFile("r") as figures:
        words = "time", "-f", "%U %S %M", "-o", figures.name, *map(str, command)
        start = time.monotonic()
        subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
        seconds = time.monotonic() - start
        user, system, kib = map(float, figures.read().split())
    return seconds, user + system, kib / 1024


def measure(*command):
    seconds, _, mib = usage_of(*command)
    return seconds, mib


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*"))


def recorded_calls(trace):
    report = json.loads(output(BUILD / "eeg-report", "--json", trace))
    assert report["lost_events"] == 0
    return sum(call["count"] - call["folded"] for call in report["calls"])


def cpu_seconds(pids):
    # As clock_getcpuclockid() makes a process's clock.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def timed(action, *arguments, **settings):
    start = time.monotonic()
    action(*arguments, **settings)
    return time.monotonic() - start
