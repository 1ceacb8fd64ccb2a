# SPDX-License-Identifier: Apache-2.0
"""Merging again, cutting, gathering over ssh, and finding symbols."""

import os
import pty
import shutil
import subprocess

import pytest
from harness import (
    BUILD,
    PROGRAMS,
    TOOLS,
    functions,
    need,
    need_root,
    wait_until,
)
from test_clocks import run_chain

pytestmark = pytest.mark.tools


def texts(lab, *trace):
    return [lab.tool(tool, "--json", *trace).stdout for tool in ("dump", "report")]


def test_merging_merged_files_changes_nothing(lab):
    run_chain(lab, "abcd", rounds=300)
    lab.run(PROGRAMS / "every_call", EEG_HOST="a", EEG_DIR=lab.trace / "e")
    spread = sorted((lab.trace / "e").iterdir())
    lab.tool("merge", "-o", "one.eeg", lab.trace / "d", lab.trace / "b", *spread[::2])
    lab.tool("merge", "-o", "two.eeg", lab.trace / "c", *spread[1::2])
    lab.tool("merge", "-o", "three.eeg", "two.eeg", lab.trace / "a")
    lab.tool("merge", "-o", "all.eeg", "one.eeg", "three.eeg")
    assert texts(lab, "all.eeg")[0] == texts(lab, lab.trace)[0]
    for part in "calls", "hosts", "processes", "messages", "lacks":
        assert lab.report("all.eeg")[part] == lab.report()[part]


def test_the_number_of_processors_changes_nothing(lab):
    settings = "hosts=6", "links=30", "locks=1", "rounds=300", "seconds=2"
    lab.run(BUILD / "tests/generate", lab.trace, *settings, traced=False)
    alone = "taskset", "-c", min(os.sched_getaffinity(0)), TOOLS / "eeg-merge"
    lab.run(*alone, "-o", "alone.eeg", lab.trace, traced=False)
    lab.tool("merge", "-o", "shared.eeg", lab.trace)
    lab.tool("merge", "-o", "again.eeg", "shared.eeg")
    assert len(lab.dump("alone.eeg").links) == 2 * 30 * 300
    assert texts(lab, "alone.eeg") == texts(lab, "shared.eeg")
    assert texts(lab, "alone.eeg") == texts(lab, "again.eeg")


def without_ids(dump):
    def bare(event):
        return {name: value for name, value in event.items() if name != "id"}

    return [bare(e) for e in dump.events], [(bare(s), bare(r)) for s, r in dump.links]


@pytest.mark.parametrize("cut", ["window", "host", "pid"])
def test_a_cut_means_the_same_in_every_tool(lab, cut):
    run_chain(lab, "abc", rounds=600)
    whole = lab.dump()
    start, end = (whole.events[len(whole.events) * n // 3]["ts"] for n in (1, 2))
    pid = whole.events[0]["pid"]
    options, keeps = {
        "window": (
            [f"--from={start}ns", f"--to={end}ns"],
            lambda e: start - e["dur"] <= e["ts"] < end,
        ),
        "host": (["--host=a", "--host=b"], lambda e: e["host"] != "c"),
        "pid": ([f"--pid={pid}"], lambda e: e["pid"] == pid),
    }[cut]
    part = lab.dump(*options, lab.trace)
    assert part.events == [event for event in whole.events if keeps(event)]
    assert part.links == [(s, r) for s, r in whole.links if keeps(s) and keeps(r)]
    assert sum(lab.report(*options, lab.trace).counts.values()) == sum(
        event["kind"] == "call" for event in part.events
    )
    lab.tool("merge", "-o", "cut.eeg", *options, lab.trace)
    assert without_ids(lab.dump("cut.eeg")) == without_ids(part)
    assert "cut out of" in lab.report("cut.eeg").lack("cut")
    lab.tool("merge", "-o", "again.eeg", "cut.eeg")
    assert without_ids(lab.dump("again.eeg")) == without_ids(part)


def test_progress_shows_only_on_a_terminal(lab):
    lab.run(PROGRAMS / "loop", 1, 10)
    assert lab.tool("merge", "-o", "run.eeg", lab.trace).stderr == ""
    master, terminal = pty.openpty()
    subprocess.run(
        [TOOLS / "eeg-merge", "-o", lab.folder / "run.eeg", lab.trace],
        stdout=terminal,
        stderr=terminal,
        check=True,
    )
    os.close(terminal)
    shown = ""
    while "reference" not in shown:
        shown += os.read(master, 10_000).decode()
    os.close(master)
    assert shown.index("reading files") < shown.index("error bound")


@pytest.mark.slow
def test_gathering_over_ssh_names_functions_where_the_binaries_are(lab, ssh):
    program = shutil.copy(PROGRAMS / "stacks", lab.folder / "private")
    hostile = lab.folder / "a b'\"$(touch pwned);`touch pwned`\n*"
    lab.run(program, 2, EEG_HOST="one", EEG_DIR=hostile)
    lab.run(program, 3, EEG_HOST="two")
    shutil.move(program, lab.folder / "remote")
    assert not lab.dump().named("pthread_mutex_lock")[0]["stack"][0]["file"]
    lab.tool("merge", ssh, "-o", "run.eeg", f"node1:{hostile}", f"node2:{lab.trace}")
    locks = lab.dump("run.eeg").named("pthread_mutex_lock")
    assert len(locks) == 5 * 24 and {functions(lock)[0] for lock in locks} == {"leaf"}
    assert all(lock["stack"][0]["file"].endswith("stacks.c") for lock in locks)
    assert not (lab.folder / "pwned").exists() and not os.path.exists(
        os.path.expanduser("~/pwned")
    )
    error = lab.tool("report", ssh, f"node1:{lab.folder}/absent", status=1).stderr
    assert "node1:" in error and "absent: No such file" in error
    error = lab.tool(
        "merge", ssh, "-o", "x.eeg", "--", "-oProxyCommand=touch pwned:x", status=1
    ).stderr
    assert "not a machine's name" in error and not (lab.folder / "x.eeg").exists()


def innermost(lab, *options, **settings):
    report = lab.report(*options, lab.trace, **settings)
    return report["stacks"][0]["stack"][0], report.lack("no_symbols")


def record_stripped(lab):
    """Leaves the debug file in `symbols`."""
    (lab.folder / "symbols").mkdir()
    program, debug = lab.folder / "program", lab.folder / "symbols/program.debug"
    lab.run("objcopy", "--only-keep-debug", PROGRAMS / "stacks", debug, traced=False)
    lab.run(
        "objcopy",
        "--strip-all",
        f"--add-gnu-debuglink={debug}",
        PROGRAMS / "stacks",
        program,
        traced=False,
    )
    lab.run(program, 200)
    assert innermost(lab)[0]["function"].startswith("program+0x")
    return program, debug


def assert_named(frame, lack):
    assert (
        frame["function"] == "run_in_thread"
        and frame["file"].endswith("helpers.h")
        and not lack
    )


def test_a_separate_debug_file(lab):
    _, debug = record_stripped(lab)
    shutil.move(debug, lab.folder)
    assert_named(*innermost(lab))


def test_a_sysroot_also_names_a_file_that_was_merged_without_it(lab):
    program, _ = record_stripped(lab)
    program.unlink()
    assert "was not found" in innermost(lab)[1]
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    copy = lab.folder / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(PROGRAMS / "stacks", copy)
    assert_named(*innermost(lab, "--sysroot=root"))
    lab.trace = "run.eeg"
    assert_named(*innermost(lab, "--sysroot=root"))


def test_another_build_is_never_used(lab):
    program, _ = record_stripped(lab)
    shutil.copy(PROGRAMS / "every_call", program)
    frame, lack = innermost(lab)
    assert frame["function"].startswith("program+0x") and not frame["file"]
    assert f"{program} is not the build" in lack


def test_a_merged_file_needs_no_binaries(lab):
    program = shutil.copy(PROGRAMS / "stacks", lab.folder)
    lab.run(program, 200)
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    os.unlink(program)
    shutil.rmtree(lab.trace)
    lab.trace = "run.eeg"
    assert_named(*innermost(lab))


@pytest.mark.slow
def test_debuginfod(lab):
    program, _ = record_stripped(lab)
    need_root()
    # It listens on every address, so it and its client get a network to themselves.
    server = lab.start(
        need("unshare"),
        "-n",
        "sh",
        "-c",
        f"{need('ip')} link set lo up && exec {need('debuginfod')} -p 8002 -d :memory: -F symbols",
        traced=False,
    )

    def named():
        shutil.rmtree(lab.folder / "cache", ignore_errors=True)
        return (
            "run_in_thread"
            in lab.run(
                need("nsenter"),
                f"--net=/proc/{server.pid}/ns/net",
                TOOLS / "eeg-report",
                lab.trace,
                traced=False,
                DEBUGINFOD_URLS="http://127.0.0.1:8002",
                DEBUGINFOD_CACHE_PATH=lab.folder / "cache",
            ).stdout
        )

    wait_until(
        lambda: os.readlink(f"/proc/{server.pid}/ns/net")
        != os.readlink("/proc/self/ns/net"),
        "unshare",
    )
    wait_until(named, "names for a stripped program")
    program.unlink()
    wait_until(named, "names for a missing program")
