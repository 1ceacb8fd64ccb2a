# SPDX-License-Identifier: Apache-2.0
"""Processes that were started without the library, and eeg-record on them."""

import os
import shutil
import textwrap
from pathlib import Path

from harness import BUILD, PYTHON, need_root, wait_until

READY = '#define READY() CHECK(write(1, "ready\\n", 6) == 6)\n'


def start(lab, *command, **settings):
    """It prints a line when it is ready."""
    need_root()
    process = lab.start(*command, traced=False, **settings)
    assert process.stdout.readline(), process.stderr.read()
    return process


def start_python(lab, source, *arguments, python=PYTHON):
    (lab.folder / "app.py").write_text(textwrap.dedent(source).lstrip("\n"))
    return start(lab, python, "-Su", "app.py", *arguments)


def start_c(lab, source, *flags):
    return start(lab, lab.compile(READY + textwrap.dedent(source), *flags))


def recorder(lab, how, pid, duration, user=None):
    program = lab.folder / "eeg-record" if user else BUILD / "eeg-record"
    limit = ("--duration", duration) if duration else ()
    return program, "-o", lab.trace, how, pid, *limit


def attach(lab, pid, duration="300ms", *options, user=None, **settings):
    words = recorder(lab, "--attach", pid, duration, user)
    return lab.run(*words, *options, traced=False, user=user, **settings)


def watch(lab, pid, duration="200ms", user=None):
    return lab.run(*recorder(lab, "-p", pid, duration, user), traced=False, user=user)


def lend_to(lab, user):
    need_root()
    lab.share_library()
    os.chown(lab.folder, user, -1)


def forget(lab):
    shutil.rmtree(lab.trace)


def all_asleep(pid, count):
    def sleepers():
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return sum(") S " in (task / "stat").read_text() for task in tasks)

    wait_until(lambda: sleepers() == count, f"{count} threads to sleep")


def status_of(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return int(next(s for s in lines if s.startswith(f"{field}:")).split()[1])


def maps_of(pid):
    return Path(f"/proc/{pid}/maps").read_text()


def first_finding(lab):
    return lab.report()["findings"][0]
