# SPDX-License-Identifier: Apache-2.0
"""asyncio's tasks, and Python's own pauses."""

import time

import pytest
from harness import PYTHON
from jobs import python_of
from runtimes import SCENES, assert_churn_is_unchanged, first_finding, place_of
from test_python import FREE_THREADED, VERSIONS

FILE = "scenes.py"
TIMER = "awaiting a timer in " + place_of("slow_backend", FILE, "backend")
RESIZE = " in " + place_of("resize", FILE, "resize")
CAUSES = {
    "gather": TIMER,
    "lock": TIMER,
    "convoy": "awaiting a timer in " + place_of("refresh", FILE, "refresh"),
    "executor": RESIZE,
    "blocked": RESIZE,
    "time_out": "awaiting a timer in " + place_of("time_out", FILE, "time-out"),
    "collect": "collecting garbage, set off in " + place_of("tidy", FILE, "tidy"),
}


@pytest.mark.parametrize("scene", CAUSES)
@pytest.mark.parametrize("version", VERSIONS + FREE_THREADED)
def test_an_await_leads_to_what_ended_it(lab, version, scene):
    lab.run(python_of(version), "-S", SCENES / FILE, scene)
    assert CAUSES[scene] in first_finding(lab)


@pytest.mark.slow
@pytest.mark.parametrize("scene", CAUSES)
def test_so_it_does_on_uvloop(lab, scene):
    lab.run(PYTHON, SCENES / FILE, scene, "uvloop")
    assert CAUSES[scene] in first_finding(lab)


@pytest.mark.parametrize("version", VERSIONS + FREE_THREADED)
def test_the_replaced_functions_do_as_they_did(lab, version):
    words = python_of(version), "-S", SCENES / FILE, "unchanged"
    assert lab.run(*words).stdout == lab.run(*words, traced=False).stdout
    assert lab.report().counts["job_begin"] >= 2


@pytest.mark.parametrize("version", VERSIONS + FREE_THREADED)
def test_a_deadlock_of_threadings_locks_is_named(lab, version):
    process = lab.start(python_of(version), "-S", SCENES / FILE, "deadlock")
    assert process.stdout.readline() == "ready\n"
    time.sleep(1.3)
    text = first_finding(lab)
    assert text.startswith("2 threads are deadlocked")
    assert text.count(place_of("transfer", FILE, "transfer")) == 2


def test_an_import_is_named(lab):
    (lab.folder / "tables").mkdir()
    (lab.folder / "tables/__init__.py").write_text("import time\ntime.sleep(0.4)\n")
    (lab.folder / "job.py").write_text("import tables\n")
    lab.run(PYTHON, "-BS", "job.py")
    assert "(__init__.py:2), while importing tables" in first_finding(lab)


@pytest.mark.parametrize("version", VERSIONS + FREE_THREADED)
def test_churn_does_no_harm(lab, version):
    assert_churn_is_unchanged(
        lab, python_of(version), "-S", SCENES / "churn.py", seconds=1
    )
    assert lab.report().counts["task_resume"] > 300
