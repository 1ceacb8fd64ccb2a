# SPDX-License-Identifier: Apache-2.0
"""Running programs under the library, and reading what they left."""

import json
import os
import shutil
import signal
import socket
import subprocess
import textwrap
import time
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("EEG_BUILD", "build")
TOOLS = ROOT / os.environ.get("EEG_TOOLS", BUILD)
LIBRARY = BUILD / "libeegpre.so"
PROGRAMS = BUILD / "tests/programs"
PYTHON = "/usr/bin/python3"
NOBODY = 65534
SANITIZED = TOOLS != BUILD


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI lacks {what}")
    pytest.skip(f"needs {what}")


def need(program):
    found = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    return found or lacking(f"{program} (tools/deps.sh all)")


def need_root():
    if os.geteuid() != 0:
        lacking("root")


def need_user_namespaces():
    """Returns unshare. Ubuntu forbids them to ordinary users, and so does any chroot."""
    if subprocess.run([need("unshare"), "-rm", "true"], capture_output=True).returncode:
        lacking("user namespaces")
    return need("unshare")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def redis_server(port):
    return need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""


def wait_until(condition, what, limit=60):
    deadline = time.monotonic() + limit
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


def wait_for_port(port):
    """Does not connect, so that the server's trace holds only the test's traffic."""

    def listening():
        tables = Path("/proc/net/tcp").read_text().splitlines()[1:]
        rows = (line.split() for line in tables)
        return any(r[1].endswith(f":{port:04X}") and r[3] == "0A" for r in rows)

    wait_until(listening, f"port {port}")


def functions(event):
    return [frame["function"] for frame in event["stack"]]


def encloses(outer, inner):
    return (
        outer["ts"] <= inner["ts"]
        and inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]
    )


class Dump:
    def __init__(self, text):
        lines = [json.loads(line) for line in text.split("\n") if line]
        by_id = {line["id"]: line for line in lines if line["kind"] != "link"}
        assert len(by_id) == sum(line["kind"] != "link" for line in lines)
        self.marks = [event for event in by_id.values() if event["kind"] == "mark"]
        self.events = [event for event in by_id.values() if event["kind"] != "mark"]
        self.all_links = [
            (line["type"], by_id[line["from"]], by_id[line["to"]])
            for line in lines
            if line["kind"] == "link"
        ]
        self.links = self.links_of("message")
        self.wakeups = self.links_of("wakeup")

    def links_of(self, kind):
        return [(one, other) for type_, one, other in self.all_links if type_ == kind]

    def named(self, *names):
        return [event for event in self.events if event["name"] in names]

    def assert_causal(self):
        for send, receive in self.links:
            assert receive["ts"] + receive["dur"] >= send["ts"], (send, receive)


class Report(dict):
    @property
    def counts(self):
        return Counter({call["name"]: call["count"] for call in self["calls"]})

    def lack(self, kind):
        return " ".join(lack["text"] for lack in self["lacks"] if lack["kind"] == kind)

    def host(self, name):
        return next(host for host in self["hosts"] if host["name"] == name)

    def processes(self, name):
        return [process for process in self["processes"] if process["name"] == name]


class Lab:
    """A scratch folder, and the processes that one test started."""

    def __init__(self, folder):
        self.folder = folder
        self.trace = folder / "trace"
        self.library = LIBRARY
        self.started = []

    def environment(self, traced=True, **settings):
        clean = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("EEG_", "LD_", "DEBUGINFOD", "MAKE", "COLUMNS"))
        }
        if traced:
            clean.update(LD_PRELOAD=self.library, EEG_DIR=self.trace)
        clean.update(settings)
        return {name: str(value) for name, value in clean.items() if value is not None}

    def start(self, *command, traced=True, user=None, cwd=None, stdin=None, **settings):
        process = subprocess.Popen(
            [str(word) for word in command],
            env=self.environment(traced, **settings),
            cwd=cwd or self.folder,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=True,
            **({"user": user, "group": user, "extra_groups": []} if user else {}),
        )
        self.started.append(process)
        return process

    def finish(self, process, status=0, limit=240):
        out, err = process.communicate(timeout=limit)
        assert "Sanitizer" not in err and "runtime error" not in err, err
        assert status is None or process.returncode == status, err or out
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def run(self, *command, status=0, limit=240, **settings):
        return self.finish(self.start(*command, **settings), status, limit)

    def python(self, source, *arguments, **settings):
        return self.run(PYTHON, "-Sc", textwrap.dedent(source), *arguments, **settings)

    def compile(self, source, *flags, name="job"):
        """C, with tests/programs/helpers.h."""
        text = '#include "tests/programs/helpers.h"\n' + textwrap.dedent(source)
        (self.folder / f"{name}.c").write_text(text)
        words = "-O1", "-g", "-D_GNU_SOURCE", "-I", ROOT, f"{name}.c", "-o", name
        self.run("gcc", *words, *flags, traced=False)
        return self.folder / name

    def tool(self, name, *arguments, **settings):
        return self.run(TOOLS / f"eeg-{name}", *arguments, traced=False, **settings)

    def dump(self, *arguments):
        return Dump(self.tool("dump", "--json", *(arguments or [self.trace])).stdout)

    def report(self, *arguments, **settings):
        arguments = arguments or [self.trace]
        text = self.tool("report", "--json", *arguments, **settings).stdout
        return Report(json.loads(text))

    def section(self, name, *options):
        return self.report(name, *options, self.trace)

    def record(self, *command, options=(), **settings):
        recorder = (
            BUILD / "eeg-record"
            if settings.get("user") is None
            else self.folder / "eeg-record"
        )
        words = recorder, "-o", self.trace, *options, "--", *command
        return self.run(*words, traced=False, **settings)

    def files(self):
        return sorted(self.trace.rglob("*.eeg"))

    def share_library(self):
        """Other users may be unable to enter the checkout."""
        self.library = Path(shutil.copy(LIBRARY, self.folder))
        shutil.copy(BUILD / "eeg-record", self.folder)

    def end_processes(self):
        """All are killed first: the pipes of one may stay open until another ends."""
        running = [process for process in self.started if process.returncode is None]
        for process in running:
            os.killpg(process.pid, signal.SIGKILL)
        for process in running:
            process.communicate()
