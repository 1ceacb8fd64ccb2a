# SPDX-License-Identifier: Apache-2.0
"""Speed and size, beside a peer in the same run. Arguments pick benchmarks."""

import shutil
import sys
import tempfile
from pathlib import Path

from attaching import attach
from harness import BUILD
from languages import catalogues, profilers, soak
from measuring import missed
from overhead import commands, programs, servers
from reading import clocks, findings, merge, pages, redis, reports, top, view
from recording import (
    calls,
    copies,
    memory,
    mutex,
    pauses,
    record,
    start,
    threads,
)
from replays import whatif
from sampling import samples, shares
from serving import latencies, volume
from shipping import fleet, requests
from training import training, transformer

BENCHMARKS = (
    *(commands, programs, servers),
    *(mutex, copies, threads, start, pauses, memory, calls, record, training),
    *(attach, transformer, samples, shares, catalogues, profilers, soak),
    *(
        merge,
        redis,
        reports,
        findings,
        whatif,
        view,
        pages,
        top,
        clocks,
        requests,
        latencies,
        volume,
        fleet,
    ),
)


def main():
    benchmarks = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    unknown = set(sys.argv[1:]) - set(benchmarks)
    if unknown:
        sys.exit(f"bench: no such benchmark: {' '.join(unknown)}")
    if not all(map(shutil.which, ("uftrace", "lttng"))):
        sys.exit("bench: the peers are missing; run 'sh tools/deps.sh all'")
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory(dir=BUILD) as work:
            benchmarks[name](Path(work))
    print(f"{len(missed)} targets missed")


main()
