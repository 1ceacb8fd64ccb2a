# SPDX-License-Identifier: Apache-2.0
"""eeg-record: the kernel's view."""

import os
import signal
from collections import Counter
from pathlib import Path

import pytest
from faults import FAULTS, assert_blames, path_of
from harness import (
    BUILD,
    NOBODY,
    PROGRAMS,
    PYTHON,
    functions,
    lacking,
    need,
    need_root,
    wait_until,
)

RECORD = BUILD / "eeg-record"
TICK_NS = 10**9 // os.sysconf("SC_CLK_TCK")


def stolen_ns():
    """What a hypervisor has taken from all CPUs, rounded down to a tick."""
    return int(Path("/proc/stat").read_text().split()[8]) * TICK_NS


def need_perf(lab, user=None):
    if user:
        need_root()
        lab.share_library()
        os.chown(lab.folder, user, -1)
    if "perf events are" in lab.record("true", user=user).stderr:
        lacking("perf events")
    for file in lab.files():
        file.unlink()


def need_tracepoints(lab):
    need_root()
    lab.record("sleep", "0.01")
    if not any("ready_ns" in event for event in lab.dump().named("blocked")):
        lacking("the scheduler's tracepoints")
    for file in lab.files():
        file.unlink()


@pytest.mark.tools
@pytest.mark.parametrize("user", [None, NOBODY])
def test_switches_and_faults_agree_with_getrusage(lab, user):
    need_perf(lab, user)
    program = lab.folder / "switches"
    program.write_bytes((PROGRAMS / "switches").read_bytes())
    program.chmod(0o755)
    result = lab.record(program, user=user, EEG_DISABLE="samples")
    blocked, preempted, faults = map(int, result.stdout.split())
    dump = lab.dump()
    first, last = dump.named("kill")
    own = [
        e
        for e in dump.events
        if e["tid"] == first["tid"] and first["ts"] < e["ts"] < last["ts"]
    ]
    counts = Counter(event["name"] for event in own)
    # A switch can fall between a mark and its getrusage().
    assert 0 <= counts["blocked"] - blocked <= 2 and blocked > 100
    assert 0 <= counts["preempted"] - preempted <= 4 and preempted > 5
    touched = [
        e for e in own if e["name"] == "page_fault" and "touch_disk" in functions(e)
    ]
    assert bool(touched) == bool(faults)
    switches = [event for event in own if event["kind"] == "offcpu"]
    assert len({event["cpu"] for event in switches}) == 1
    deep = [
        functions(e) for e in own if e["name"] == "sample" and "descend" in functions(e)
    ]
    assert len(deep) > 20 and all("measure" in s for s in deep)
    # One can fall on the way down, and one on the way up.
    assert sum(s.count("descend") != 51 for s in deep) <= 2
    assert not result.stderr and len(lab.report()["processes"]) == 1


@pytest.mark.tools
def test_samples_name_running_time_on_the_path(lab):
    need_perf(lab)
    before = stolen_ns()
    lab.record(FAULTS, "slow_worker")
    top, path = assert_blames(lab, "planted_work", "running", "cpu"), path_of(lab)
    assert top["basis"] == "sample"
    # Only what a hypervisor took is in doubt, and none of the 400 ms of work.
    assert {doubt["kind"] for doubt in path["uncertainty"]} <= {"not_running"}
    doubted = sum(cause["uncertain_ns"] for cause in path["causes"])
    assert doubted <= max(0, path["states"]["running"] - 400e6)
    assert doubted <= stolen_ns() - before + TICK_NS + path["path_ns"] / 100
    lab.tool("merge", "-o", "once.eeg", lab.trace)
    lab.tool("merge", "-o", "twice.eeg", "once.eeg")
    assert lab.report("path", "twice.eeg")["causes"][0] == top


def test_a_killed_wait_lasts_until_the_kill(lab):
    need_perf(lab)
    lab.record("timeout", "--foreground", "-s", "KILL", "1", "sleep", "60", status=137)
    (sleep,) = lab.dump().named("nanosleep", "clock_nanosleep")
    assert sleep["unfinished"] and sleep["ts"] + sleep["dur"] >= 1e9
    assert path_of(lab)["causes"][0]["pid"] == sleep["pid"]


def test_a_cpu_hog_is_named(lab):
    need_tracepoints(lab)
    lab.record(FAULTS, "cpu_hog")
    assert "(pid " in assert_blames(lab, "planted_work", "cpu")["rival"]
    dump = lab.dump()
    rivals = Counter(
        event.get("rival", "").split(" (")[0] for event in dump.named("preempted")
    )
    assert rivals["hog"] > 10
    assert any(event["kind"] == "interrupt" for event in dump.events)


def test_kernel_wake_ups_lead_through_what_no_hook_sees(lab):
    need_tracepoints(lab)
    script = """if 1:
        import ctypes as c, os, time
        libc, (out, into) = c.CDLL(None), os.pipe()
        if not os.fork():
            time.sleep(0.5)
            libc.syscall(1, into, b"x", 1)
            os._exit(0)
        libc.syscall(0, out, c.create_string_buffer(1), 1)
    """
    lab.record(PYTHON, "-Sc", script)
    top = path_of(lab)["causes"][0]
    assert (top["state"], top["name"]) == ("sleep", "clock_nanosleep")
    assert any(
        (a["name"], b["name"]) == ("waking", "blocked")
        and a["pid"] == top["pid"] != b["pid"]
        for a, b in lab.dump().wakeups
    )


@pytest.mark.parametrize("traced", [False, True])
def test_a_running_process_can_be_watched(lab, traced):
    need_perf(lab)
    job = lab.start(
        PYTHON,
        "-Sc",
        "import threading\ndef spin():\n while 1: pass\nthreading.Thread(target=spin).start(); print(flush=True)",
        traced=traced,
    )
    job.stdout.buffer.raw.read(1)
    lab.run(RECORD, "-o", lab.trace, "-p", job.pid, "--duration", "300ms", traced=False)
    endless = lab.start(RECORD, "-o", lab.trace, "-p", job.pid, traced=False)
    wait_until(lambda: len(lab.files()) == 2 + traced, "the second view")
    endless.send_signal(signal.SIGINT)
    lab.finish(endless)
    assert job.poll() is None
    report, dump = lab.report(), lab.dump()
    assert len(report["processes"]) == 1 and bool(report.lack("kernel_only")) != traced
    assert not report.lack("input")
    assert sum("spin" in functions(e) for e in dump.named("sample")) > 10
    assert any(event["tid"] == job.pid for event in dump.named("blocked"))


def test_children_and_their_programs_are_joined_to_their_files(lab):
    need_perf(lab)
    lab.record(
        "sh",
        "-c",
        "sleep 0.02; (sleep 0.03; exec sleep 0.02); env -u LD_PRELOAD sleep 0.02",
    )
    report, dump = lab.report(), lab.dump()
    assert len(report.processes("sleep")) == 4 and not report.lack("input")
    # The one without the library is seen from outside, from when it blocked.
    for sleep in dump.named("nanosleep", "clock_nanosleep"):
        assert any(
            e["tid"] == sleep["tid"]
            and sleep["ts"] <= e["ts"] < sleep["ts"] + sleep["dur"]
            for e in dump.named("blocked")
        )


def test_without_perf_events_it_says_so_once_and_polls(lab):
    forbid = (
        need("strace"),
        "-o",
        "/dev/null",
        "-e",
        "inject=perf_event_open:error=EACCES",
    )
    result = lab.run(
        *forbid,
        RECORD,
        "-o",
        lab.trace,
        "sh",
        "-c",
        '"$0" cpu_hog; exit 3',
        FAULTS,
        traced=False,
        status=3,
        EEG_DISABLE="samples",
    )
    assert (
        result.stderr.count("\n") == 1 and "perf events are forbidden" in result.stderr
    )
    path = path_of(lab)
    assert path["causes"][0]["state"] == "cpu" and "schedstat" in [
        d["kind"] for d in path["uncertainty"]
    ]
    assert "schedstat" in lab.report().lack("schedstat")


def test_status_streams_and_environment_pass(lab):
    assert (
        lab.record("sh", "-c", "echo out; echo err >&2; exit 7", status=7).stdout
        == "out\n"
    )
    lab.record("sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    assert "no-such: No such file" in lab.record("no-such", status=127).stderr
    lab.record("/dev/null", status=126)
    show = "sh", "-c", "grep '^Sig[BI]' /proc/self/status; ls /proc/self/fd; ulimit -n"
    assert lab.record(*show).stdout == lab.run(*show).stdout
    assert (
        lab.record("sh", "-c", "echo $LD_PRELOAD", LD_PRELOAD="libm.so.6").stdout
        == f"{BUILD}/libeegpre.so:libm.so.6\n"
    )
    assert lab.run(RECORD, "echo", "-p", "--help", traced=False).stdout == "-p --help\n"


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1]
)
def test_signals_are_passed_on(lab, number):
    script = f"import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [{number:d}]); print(flush=True); exit(s.sigwait([{number:d}]))"
    recorder = lab.start(RECORD, PYTHON, "-c", script, traced=False)
    recorder.stdout.buffer.raw.read(1)
    recorder.send_signal(number)
    lab.finish(recorder, status=number)


def test_the_command_and_the_view_outlive_the_recorder(lab):
    need_perf(lab)
    recorder = lab.start(
        RECORD,
        "-o",
        lab.trace,
        "sh",
        "-c",
        "until [ -e go ]; do sleep 0.05; done; echo alive",
        traced=False,
    )
    wait_until(lambda: len(lab.files()) > 20, "some children")
    recorder.kill()
    Path(lab.folder / "go").touch()
    assert lab.finish(recorder, status=-signal.SIGKILL).stdout == "alive\n"
    assert lab.dump().named("blocked") and not lab.report().lack("input")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "either a command or -p"),
        ("-p 1 true", 2, "either a command or -p"),
        ("-p x", 2, "--pid x: not a number"),
        ("-p 99999999", 1, "no such process"),
        ("-F 10001 true", 2, "from 0 to 10000"),
        ("--stack-size 64K true", 2, "up to 63K"),
        ("--duration 1s true", 2, "is for -p"),
        ("-o /dev/null/x true", 1, "/dev/null/x: Not a directory"),
    ],
)
def test_bad_arguments(lab, words, status, message):
    assert (
        message in lab.run(RECORD, *words.split(), traced=False, status=status).stderr
    )
