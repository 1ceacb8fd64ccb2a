# SPDX-License-Identifier: Apache-2.0
"""Python's frames and its lock, held against what the interpreter itself says."""

import json
import subprocess

import pytest
from harness import PYTHON, ROOT, functions, lacking, wait_until
from jobs import SOURCES, python_of

SCENES = SOURCES / "scenes.py"
VERSIONS = [
    "debian",
    *(
        pytest.param(f"python-3.{minor}", marks=pytest.mark.slow)
        for minor in (10, 12, 13, 14, 15)
    ),
]
FREE_THREADED = [
    pytest.param(f"python-3.{minor}t", marks=pytest.mark.slow) for minor in (13, 14)
]


def script_frames(event):
    return [
        [f["function"], f["file"], f["line"]]
        for f in event["stack"]
        if f["module"] == "[python]"
    ]


def assert_naps_have_their_stacks(lab, out):
    naps = [
        e
        for e in lab.dump().named("clock_nanosleep", "select")
        if functions(e)[0] == "nap"
    ]
    expected = [json.loads(line) for line in out.splitlines()]
    assert [script_frames(nap) for nap in naps] == [
        stack[:128] for stack in expected
    ] and naps
    assert [nap.get("stack_cut", False) for nap in naps] == [
        len(stack) > 128 for stack in expected
    ]
    assert not any("PyEval" in name for nap in naps for name in functions(nap))


@pytest.mark.tools
@pytest.mark.parametrize("version", VERSIONS + FREE_THREADED)
def test_sleeps_have_the_interpreters_own_stacks(lab, version):
    assert_naps_have_their_stacks(
        lab, lab.run(python_of(version), "-S", SCENES, "frames").stdout
    )
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    lab.tool("merge", "-o", "again.eeg", "run.eeg")
    causes = lab.report("path", "again.eeg")["causes"]
    assert any(
        cause["text"].endswith("in nap (scenes.py:15)")
        or "in nap (scenes.py:15), at" in cause["text"]
        for cause in causes
    )
    assert not lab.report().lack("unhooked") + lab.report().lack("symbols")


@pytest.mark.slow
def test_each_greenlet_has_its_own_stack(lab):
    if subprocess.run([PYTHON, "-c", "import greenlet"]).returncode:
        lacking("python3-greenlet (tools/deps.sh all)")
    assert_naps_have_their_stacks(lab, lab.run(PYTHON, SCENES, "greenlets").stdout)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("detail", ["auto", "all"])
def test_waiting_for_the_gil_is_named_with_its_holder(lab, version, detail):
    process = lab.start(python_of(version), "-S", SCENES, "gil", EEG_DETAIL=detail)
    lab.finish(process)
    lock = lab.section("locks")["locks"][0]
    assert lock["name"] == "GIL" and lock["wait_ns"] > 40 * 2e6
    assert "starved" in functions(lock["waiters"][0])
    assert lock["holders"][0]["tid"] == process.pid
    assert "spin" in [name for holder in lock["holders"] for name in functions(holder)]
    path = lab.section("path", "--thread", lock["waiters"][0]["tid"])
    assert (
        path["causes"][0]["tid"] == process.pid
        and "spin (scenes.py" in path["causes"][0]["text"]
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_a_thread_that_keeps_the_gil_is_the_culprit(lab, version):
    process = lab.start(python_of(version), "-S", SCENES, "gil_kept")

    def is_blamed():
        stuck = lab.section("stuck") if lab.files() else {"culprits": []}
        return [(t["tid"], t["name"]) for t in stuck["culprits"]] == [
            (process.pid, "sleep")
        ] and any(t["object"] == "the lock GIL" for t in stuck["threads"])

    wait_until(is_blamed, "the holder to be blamed")


@pytest.mark.parametrize("version", VERSIONS + FREE_THREADED)
def test_signals_and_daemon_threads_do_no_harm(lab, version):
    for _ in range(3):
        lab.run(python_of(version), "-S", SCENES, "rough_end")
    assert lab.report().counts["write"] > 3000


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS + FREE_THREADED)
def test_the_layouts_are_those_of_the_headers(lab, version):
    asked = "import sysconfig; print(sysconfig.get_path('include'))"
    headers = lab.run(python_of(version), "-c", asked, traced=False).stdout.strip()
    folders = f"-I{ROOT}", f"-I{headers}", f"-I{headers}/internal"
    lab.run("gcc", *folders, SOURCES / "layout.c", "-o", "layout", traced=False)
    lab.run("./layout", traced=False)


@pytest.mark.slow
def test_an_unknown_version_gets_native_frames_and_a_note(lab):
    lab.run(python_of("python-3.9"), "-S", SCENES, "frames")
    naps = lab.dump().named("select")
    assert naps and all(nap["stack"] and not script_frames(nap) for nap in naps)
    assert "Python frames: only those of CPython 3.10 to 3.15" in lab.report().lack(
        "unhooked"
    )


def test_python_frames_can_be_switched_off(lab):
    lab.python("import time; time.sleep(0.001)", EEG_DISABLE="python")
    (nap,) = lab.dump().named("clock_nanosleep")
    assert "_PyEval_EvalFrameDefault" in functions(
        nap
    ) and "python" in lab.report().lack("disabled")
