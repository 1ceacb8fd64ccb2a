# SPDX-License-Identifier: Apache-2.0
"""A private ClickHouse cluster of two shards."""

import json
import os
import signal
import urllib.request
from pathlib import Path

from harness import ROOT, TOOLS, lacking, wait_until


class Fleet:
    def __init__(self, lab):
        if not list(Path("/usr/share/doc").glob("clickhouse-common")):
            lacking("clickhouse-common (tools/deps.sh all)")
        self.lab, self.folder = lab, lab.folder / "cluster"
        self.url = self.control("start")
        self.user, self.password = self.read("credentials").split(":")
        self.options = (
            "--clickhouse",
            self.url,
            "--credentials",
            self.folder / "credentials",
        )

    def control(self, action, *shards):
        words = ROOT / "tools/cluster.sh", action, self.folder, *shards
        return self.lab.run(*words, traced=False).stdout.strip()

    def read(self, name):
        return (self.folder / name).read_text().strip()

    def is_running(self, shard):
        folder = f"/proc/{self.read(f'{shard}/pid')}/cwd"
        try:
            return os.path.samefile(folder, self.folder / str(shard))
        except OSError:
            return False

    def kill(self, shard):
        os.kill(int(self.read(f"{shard}/pid")), signal.SIGKILL)
        wait_until(lambda: not self.is_running(shard), "the shard's end")

    def start_shipper(self, *words):
        return self.lab.start(TOOLS / "eeg-ship", *self.options, *words, traced=False)

    def ship(self, *words, **settings):
        return self.lab.tool("ship", *self.options, *words, **settings)

    def ask(self, *words):
        return json.loads(
            self.lab.tool("query", "--json", *self.options, *words).stdout
        )

    def count(self, rows="events", shard=1, database="eeg"):
        """Asks the server itself; 0 while there is no such table."""
        headers = {"X-ClickHouse-User": self.user, "X-ClickHouse-Key": self.password}
        sql = f"SELECT count() FROM {database}.{rows}".encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return int(
                opener.open(
                    urllib.request.Request(self.read(f"{shard}/url"), sql, headers)
                ).read()
            )
        except OSError:
            return 0
