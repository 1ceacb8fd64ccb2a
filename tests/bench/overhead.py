# SPDX-License-Identifier: Apache-2.0
"""What real jobs and servers pay in CPU, by default, beside other tracers.

Each tracer takes turns with an untraced run, and the median of their ratios counts.
A peer's own processes are included.
"""

import contextlib
import os
import pwd
import re
import resource
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import harness
from measuring import cpu_seconds, from_pypi, output, show

PEERS = "perf", "uftrace", "py-spy"
# Their figures are coarser, and their runs far longer.
PEER_TURNS = 3
IDLE_SECONDS = 10
# uftrace can send a shell into an endless loop, which would fill the disk.
LIMIT_SECONDS = 20
TRUE_LOOP = "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i + 1)); done"
CONFIGURE = """AC_INIT([small], [1])
AC_PROG_CC
AC_CHECK_HEADERS([fcntl.h poll.h pthread.h])
AC_CHECK_FUNCS([memmove pipe2 strlcpy])
AC_CONFIG_HEADERS([config.h])
AC_OUTPUT
"""
TENSOR_COPY = """import time, torch
source, target = torch.arange(50_000.0), torch.empty(50_000)
start = time.process_time()
for i in range(len(source)):
    target[i] = source[i]
print("seconds", time.process_time() - start)
"""
FLASK = """import flask
app = flask.Flask("shop")
@app.get("/items/<int:number>")
def item(number):
    return {"number": number, "tags": [f"tag {i}" for i in range(10)]}
"""


def prefix_of(tracer, library, data):
    if tracer == "py-spy":
        spy = from_pypi("py-spy")
        return spy, "record", "--subprocesses", "-f", "raw", "-o", data, "--"
    return {
        "untraced": ("env",),
        "EEG": ("env", f"LD_PRELOAD={library}", f"EEG_DIR={data}"),
        "perf": ("perf", "record", "-qgNB", "-e", "cpu-clock", "-F", 250, "-o", data),
        "uftrace": ("uftrace", "record", "--force", "--no-sched", "-d", data),
    }[tracer]


def peers_for(is_python):
    return [peer for peer in PEERS if is_python or peer != "py-spy"]


def ratios_of(tracer, cost_of, turns):
    for turn in range(turns):
        order = ("untraced", tracer) if turn % 2 else (tracer, "untraced")
        costs = {each: cost_of(each) for each in order}
        yield costs[tracer] / costs["untraced"]


def compare(what, cost_of, turns, aim, peers):
    low, ratio, high = statistics.quantiles(ratios_of("EEG", cost_of, turns))
    show(what, f"{ratio:.3f} ({low:.2f} to {high:.2f})", f"{aim} times", ratio <= aim)
    for peer in peers:
        try:
            figure = f"{statistics.median(ratios_of(peer, cost_of, PEER_TURNS)):.2f}"
        except (subprocess.TimeoutExpired, AssertionError):
            figure = "failed or hung"
        show(f"  under {peer}", figure)


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def compare_job(what, work, command, turns, aim):
    """A job may time a part of itself."""

    def cost_of(tracer):
        remove(work / "data")
        words = *prefix_of(tracer, harness.LIBRARY, work / "data"), *command
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        lab = harness.Lab(work)
        try:
            # py-spy may fail once its program has ended.
            status = None if tracer == "py-spy" else 0
            said = lab.run(
                *words, traced=False, status=status, limit=LIMIT_SECONDS
            ).stdout
        finally:
            lab.end_processes()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        own = re.search(r"(?m)^seconds (\S+)", said)
        return float(own[1]) if own else sum(after[:2]) - sum(before[:2])

    compare(what, cost_of, turns, aim, peers_for(command[0] == sys.executable))


def commands(work):
    (work / "configure.ac").write_text(CONFIGURE)
    subprocess.run(["autoreconf"], cwd=work, check=True)
    compare_job("a shell loop of /bin/true", work, ("sh", "-c", TRUE_LOOP), 10, 1.4)
    compare_job("a small ./configure", work, ("sh", "configure"), 10, 1.2)
    remove(work / "data")
    output(*prefix_of("EEG", harness.LIBRARY, work / "data"), "date")
    size = max(file.stat().st_size for file in (work / "data").glob("*.eeg"))
    show("the file of `date`", f"{size // 1024} KiB", "4 KiB", size <= 4096)


def programs(work):
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    (work / "text").write_bytes(b"".join(file.read_bytes() for file in sources) * 4)
    compare_job("pigz", work, ("pigz", "-kf", "text"), 15, 1.05)
    python = sys.executable, "-c"
    compare_job("importing torch", work, (*python, "import torch"), 15, 1.05)
    compare_job("copying a tensor by element", work, (*python, TENSOR_COPY), 9, 1.3)


def tree_seconds(pid):
    """With its descendants, living or reaped."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        files = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(word) for file in files for word in file.read_text().split()]
        reaped = (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")
        return cpu_seconds([pid]) + reaped + sum(map(tree_seconds, children))
    except OSError:
        return 0


def bytes_written(folder):
    """A file's size grows in steps, ahead of its data."""
    contents = (file.read_bytes() for file in folder.rglob("*.eeg"))
    return sum(len(data) - data.count(0) for data in contents)


class Servers:
    """One under each tracer, on one CPU. Their clients have another."""

    def __init__(self, lab, command_of, load_of, user=None):
        self.lab, self.user = lab, user
        self.command_of, self.load_of = command_of, load_of
        self.running = {}
        self.cpus = sorted(os.sched_getaffinity(0))

    def data_of(self, tracer):
        return self.lab.folder / f"data-{tracer}"

    def start(self, tracer):
        port = harness.free_port()
        prefix = prefix_of(tracer, self.lab.library, self.data_of(tracer))
        words = "taskset", "-c", self.cpus[0], *prefix, *self.command_of(port)
        process = self.lab.start(*words, traced=False, user=self.user)
        harness.wait_for_port(port)
        self.running[tracer] = process.pid, port
        time.sleep(1)
        self.cost_of(tracer)

    def cost_of(self, tracer):
        if tracer not in self.running:
            self.start(tracer)
        pid, port = self.running[tracer]
        before = tree_seconds(pid)
        words = "taskset", "-c", self.cpus[-1], *self.load_of(port)
        self.lab.run(*words, traced=False, limit=LIMIT_SECONDS)
        time.sleep(0.02)
        return tree_seconds(pid) - before

    def compare(self, what, turns, aim, is_python=False):
        compare(what, self.cost_of, turns, aim, peers_for(is_python))
        before = bytes_written(self.data_of("EEG"))
        time.sleep(IDLE_SECONDS)
        written = bytes_written(self.data_of("EEG")) - before
        show("  idle, EEG writes", f"{written / IDLE_SECONDS:.0f} B/s")


@contextlib.contextmanager
def open_lab():
    """Outside the checkout, which PostgreSQL's user may be unable to enter."""
    with tempfile.TemporaryDirectory() as folder:
        lab = harness.Lab(Path(folder))
        lab.share_library()
        try:
            yield lab
        finally:
            lab.end_processes()


def flask(lab):
    (lab.folder / "shop.py").write_text(FLASK)
    Servers(
        lab,
        lambda port: (
            *(from_pypi("python"), "-m", "gunicorn", "-w2"),
            *(f"-b127.0.0.1:{port}", "shop:app"),
        ),
        lambda port: ("ab", "-c4", "-n500", f"http://127.0.0.1:{port}/items/7"),
    ).compare("Flask under gunicorn", 80, 1.03, is_python=True)


def redis(lab):
    Servers(
        lab,
        harness.redis_server,
        lambda port: ("redis-benchmark", "-p", port, "-t", "set,get", "-n", 10000),
    ).compare("Redis", 60, 1.02)


def postgresql(lab):
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1]
    user = None if os.geteuid() else pwd.getpwnam("postgres").pw_uid
    os.chown(lab.folder, user or -1, -1)
    filled = set()

    def command_of(port):
        words = "-D", port, "-U", "postgres", "-A", "trust", "-N"
        lab.run(programs / "initdb", *words, user=user, traced=False)
        where = "-k", lab.folder, "-h", "127.0.0.1", "-p", port
        return programs / "postgres", "-D", port, *where, "-F"

    def load_of(port):
        pgbench = programs / "pgbench", "-h", lab.folder, "-p", port, "-U", "postgres"
        if port not in filled:
            lab.run(*pgbench, "-i", "-s", 4, "postgres", traced=False)
            filled.add(port)
        return *pgbench, "-c", 4, "-t", 600, "postgres"

    Servers(lab, command_of, load_of, user).compare("PostgreSQL", 24, 1.02)


def servers(_):
    for benchmark in flask, redis, postgresql:
        with open_lab() as lab:
            benchmark(lab)
