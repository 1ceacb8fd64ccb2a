# SPDX-License-Identifier: Apache-2.0
"""Hosts with simulated clocks, and their true error after alignment."""

import time

from harness import PROGRAMS

DAY = 86_400 * 10**9


class Chain:
    def __init__(self, lab, protocol, rounds):
        self.lab, self.protocol, self.rounds = lab, protocol, rounds
        self.epoch = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        self.hops = {}

    def add(
        self, host, offset, drift, listen=0, to=("127.0.0.1", 0), wrap=(), step_at=0
    ):
        """Adds a hop in front of those so far."""
        preload = f"LD_PRELOAD={self.lab.library}:{PROGRAMS}/libother_clock.so"
        hop = self.lab.start(
            *wrap,
            "env",
            preload,
            PROGRAMS / "other_clock",
            self.protocol,
            self.rounds,
            listen,
            *to,
            traced=False,
            EEG_DIR=self.lab.trace / host,
            EEG_HOST=host,
            EEG_DETAIL="all",
            CLOCK_OFFSET_NS=offset,
            CLOCK_DRIFT_PPM=drift,
            CLOCK_EPOCH_NS=self.epoch,
            CLOCK_STEP_AT_NS=step_at,
        )
        assert hop.stdout.buffer.raw.read(6) == b"ready\n"
        self.hops[host] = hop

    def finish(self):
        self.readings = {
            host: [
                tuple(map(int, line.split()))
                for line in self.lab.finish(hop).stdout.splitlines()
            ]
            for host, hop in self.hops.items()
        }

    def errors(self, dump, reference):
        """The largest error that the true times prove for each host."""
        ranges = {}
        for host, readings in self.readings.items():
            marks = [
                e["ts"]
                for e in dump.named("pthread_mutex_trylock")
                if e["host"] == host
            ]
            assert len(marks) == len(readings) > 0
            ranges[host] = [
                (ts - after, ts - before)
                for ts, (before, after) in zip(marks, readings)
            ]
        origin = min(ranges[reference], key=lambda pair: pair[1] - pair[0])
        return {
            host: max(max(low - origin[1], origin[0] - high, 0) for low, high in pairs)
            for host, pairs in ranges.items()
        }
