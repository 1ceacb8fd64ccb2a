# SPDX-License-Identifier: Apache-2.0
"""How long attaching stops a thread, as the thread itself sees it; and what is left."""

import os
import shutil
import statistics
import subprocess
import sys
import time

from harness import BUILD
from measuring import output, show

STOP_MS = 20
PROCESSES = 10
# Each speaks as gaps.c does.
PYTHON = """
import os, select, sys, time
for name in sys.argv[1:]: __import__(name)
print(flush=True)
while True:
    longest, before = 0, time.monotonic_ns()
    while not select.select([0], [], [], 0)[0]:
        after = time.monotonic_ns(); longest = max(longest, after - before); before = after
    print(longest, 0, flush=True); os.read(0, 1)
"""
NODE = """
let longest = 0, before = performance.now();
(function turn() {
    const after = performance.now();
    longest = Math.max(longest, after - before); before = after; setImmediate(turn);
})();
process.stdin.on("data", () => { console.log(Math.round(longest * 1e6), 0); longest = 0; });
console.log();
"""
PROGRAMS = {
    "C": (BUILD / "tests/bench/gaps",),
    "Python": (sys.executable, "-c", PYTHON),
    "Python with PyTorch": (sys.executable, "-c", PYTHON, "torch"),
    "Node": ("node", "-e", NODE),
}


def stretches(command, trace):
    """The longest and least gaps: before, in two attachments, and after."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([str(word) for word in command], **pipes) as job:

        def stretch(attaches):
            if attaches:
                words = "-o", trace, "--attach", job.pid, "--duration", "200ms"
                output(BUILD / "eeg-record", *words)
            time.sleep(0.3)
            os.write(job.stdin.fileno(), b"\n")
            return [int(word) for word in job.stdout.readline().split()]

        job.stdout.readline()
        figures = [stretch(attaches) for attaches in (False, False, True, True, False)]
        job.kill()
    shutil.rmtree(trace)
    return figures[1:]


def attach(work):
    for name, command in PROGRAMS.items():
        runs = [stretches(command, work / "trace") for _ in range(PROCESSES)]
        alone, first, again = (max(r[i][0] for r in runs) / 1e6 for i in range(3))
        show(f"{name}: longest stop when left alone", f"{alone:.1f} ms")
        for what, ms in ("attached to", first), ("attached to again", again):
            target = f"{STOP_MS} ms"
            show(f"{name}: when {what}", f"{ms:.1f} ms", target, ms <= STOP_MS)
        if name == "C":
            ratio = statistics.median(run[3][1] / run[0][1] for run in runs)
            show(
                "a mutex and a copy, afterwards", f"{ratio:.3f}x", "1.01", ratio <= 1.01
            )
