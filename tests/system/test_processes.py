# SPDX-License-Identifier: Apache-2.0
"""Settings, and where a family of processes writes."""

import json
import os
import shutil
import stat

import pytest
from harness import NOBODY, PROGRAMS, need_root, need_user_namespaces

LOOP = PROGRAMS / "loop"


@pytest.mark.parametrize(
    "name, value",
    [
        ("EEG_DETAIL", "most"),
        ("EEG_KEEP", "middle"),
        ("EEG_MAX_SIZE", "lots"),
        ("EEG_MAX_SIZE", "1"),
        ("EEG_MAX_TOTAL", "1K"),
        ("EEG_DELAY", "-3s"),
        ("EEG_DURATION", "0"),
        ("EEG_DISABLE", "memcpy,gpu"),
        ("EEG_TAGS", "novalue"),
        ("EEG_HOST", "h" * 300),
        ("EEG_CLOCK", "\033[2J"),
        ("EEG_ENABLE", "magic"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_value_gets_one_line_and_the_default(lab, name, value):
    result = lab.run("sh", "-c", f"{LOOP} 1 5; exec {LOOP} 1 5", **{name: value})
    assert result.stdout == "done\ndone\n"
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"libeegpre: {name}=") and line.isprintable()
    assert lab.report().counts["pthread_mutex_lock"] == 10


@pytest.mark.parametrize("form", ["{}", " {} ", "{}\r", '"{}"', "'{}'\r\n"], ids=repr)
def test_settings_work_as_people_type_them(lab, form):
    typed = dict(
        EEG_DIR="~/trace",
        EEG_DETAIL="ALL",
        EEG_KEEP="First",
        EEG_MAX_SIZE="64Ki",
        EEG_MAX_TOTAL="1GB",
        EEG_DURATION="1h30m",
        EEG_DELAY="0sec",
        EEG_DISABLE="Memcpy , FILE",
        EEG_TAGS="role = db , zone=a b",
        EEG_HOST="node1",
        EEG_PROBE="spin , main",
    )
    typed = {name: form.format(value) for name, value in typed.items()}
    assert lab.run(LOOP, 1, 100_000, HOME=lab.folder, **typed).stderr == ""
    text = lab.tool("report", "--json", HOME=lab.folder, EEG_DIR=typed["EEG_DIR"])
    report = lab.report()
    assert json.loads(text.stdout) == report
    assert report["processes"][0]["tags"] == {"role": "db", "zone": "a b"}
    assert report.host("node1") and "file,memcpy" in report.lack("disabled")
    assert "EEG_MAX_SIZE" in report.lack("stopped") and report.lack("folded") == ""
    assert lab.files()[0].stat().st_size == 64 << 10
    assert len(lab.dump().named("spin", "main")) == 2


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("EEG_DETAILS", "EEG_DETAIL"),
        ("EEG_MAXSIZE", "EEG_MAX_SIZE"),
        ("EEG_SIZE", "EEG_MAX_SIZE"),
        ("EEG_MAX_TOTLA", "EEG_MAX_TOTAL"),
        ("EEG_TOTAL_MAX", "EEG_MAX_TOTAL"),
        ("EEG_TRACE_DIR", "EEG_DIR"),
        ("EEG_DIRECTORY", "EEG_DIR"),
        ("EEG_DRI", "EEG_DIR"),
        ("eeg_keep", "EEG_KEEP"),
        ("EEG_ENABLED", "EEG_ENABLE"),
        ("EEG_DISABEL", "EEG_DISABLE"),
        ("EEG_DURATON", "EEG_DURATION"),
        ("EEG_TAG", "EEG_TAGS"),
        ("EEG_DATA_DIR", None),
        ("EEG_SAMPLE_RATE", None),
    ],
)
def test_a_misspelt_setting_gets_a_suggestion(lab, typed, meant):
    expected = f"libeegpre: {typed} is not a setting; did you mean {meant}?\n"
    assert lab.run("true", **{typed: "1"}).stderr == (expected if meant else "")


def test_disabled_families_are_left_out_and_named(lab):
    lab.run(PROGRAMS / "every_call", EEG_DISABLE="memcpy, pthread,file")
    report = lab.report()
    assert report.counts["sendmsg"] == 1 and report["messages"] == 8
    assert not {"memmove", "pthread_mutex_lock", "futex", "fsync", "pwrite"} & set(
        report.counts
    )
    assert "pthread,file,memcpy" in report.lack("disabled")


def test_tags_are_kept_and_picked_up(lab):
    lab.run(
        LOOP, 1, 1, EEG_TAGS="role=db,job=mine", OMPI_COMM_WORLD_RANK=3, SLURM_JOB_ID=9
    )
    assert lab.report()["processes"][0]["tags"] == {
        "role": "db",
        "job": "mine",
        "rank": "3",
    }


@pytest.mark.parametrize("folder", [None, "deep/er"])
def test_children_write_to_the_same_folder_after_cd_and_exec(lab, folder):
    (lab.folder / "a/b").mkdir(parents=True)
    script = f"exec >/dev/null; cd a; {LOOP} 1 1; (cd b; {LOOP} 1 2); exec {LOOP} 1 4"
    lab.run("sh", "-c", script, EEG_DIR=folder)
    lab.trace = lab.folder / (folder or "eeg-trace")
    assert sorted(lab.folder.rglob("*.eeg")) == lab.files()
    assert {stat.S_IMODE(file.stat().st_mode) for file in lab.files()} == {0o600}
    report = lab.report()
    assert report.counts["pthread_mutex_lock"] == 7 and report["runs"] == 1
    assert report["lacks"] == []


def test_two_runs_in_one_folder_are_told_apart(lab):
    for rounds in 3, 5:
        lab.run("sh", "-c", f"{LOOP} 1 {rounds}; true")
    assert lab.report()["runs"] == 2
    for tool in ["dump"], ["report"], ["merge", "-o", "run.eeg"]:
        assert "2 separate runs" in lab.tool(*tool, lab.trace).stderr
    for run, rounds in (1, 3), (2, 5):
        assert (
            lab.report("--run", run, lab.trace).counts["pthread_mutex_lock"] == rounds
        )


def test_processes_with_one_pid_do_not_collide(lab):
    command = [
        need_user_namespaces(),
        "-rpf",
        "env",
        f"LD_PRELOAD={lab.library}",
        LOOP,
        1,
        1000,
    ]
    for process in [
        lab.start(*command, traced=False, EEG_DIR=lab.trace) for _ in range(6)
    ]:
        lab.finish(process)
    report = lab.report()
    assert [process["pid"] for process in report["processes"]] == [1] * 6
    assert report.counts["pthread_mutex_lock"] == 6000


def test_workers_of_another_user_are_traced_in_private(lab):
    need_root()
    lab.share_library()
    loop = shutil.copy(LOOP, lab.folder)
    source = f"""
        import os, subprocess
        if os.fork() == 0:
            os.setgid({NOBODY})
            os.setuid({NOBODY})
            reader, writer = os.pipe()
            for _ in range(100000):
                os.write(writer, b"x")
                os.read(reader, 1)
            subprocess.run(["{loop}", "1", "9"], check=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    lab.python(source)
    report = lab.report()
    assert report["messages"] >= 100_000 and report["lost_events"] == 0
    assert len(report.processes("loop")) == 1 and report["runs"] == 1
    assert lab.trace.stat().st_mode & 0o022 == 0
    for user in NOBODY, NOBODY - 1:
        found = "find", lab.trace, "-type", "f", "-readable", "!", "-user", user
        readable = lab.run(*found, user=user, traced=False, status=None).stdout
        assert readable == f"{lab.trace}/.gitignore\n"
    # The worker's user may resize the worker's file, and no other user any.
    writable = "find", lab.trace, "-maxdepth", 1, "-type", "f", "-writable"
    assert len(lab.run(*writable, user=NOBODY, traced=False).stdout.split()) == 1
    assert lab.run(*writable, user=NOBODY - 1, traced=False).stdout == ""
    roots = [file for file in lab.files() if file.parent == lab.trace]
    assert len(roots) == 2 and {file.stat().st_uid for file in roots} == {0}


def test_blind_spots_are_named(lab):
    static = lab.folder / "static"
    (lab.folder / "static.c").write_text("int main(void) { return 0; }")
    lab.run("gcc", "-static", "static.c", "-o", static, traced=False)
    source = f"""
        import ctypes, os, subprocess
        ctypes.CDLL(None).syscall(425, 0, 0)
        subprocess.run(["{static}"])
        os.execv("{static}", ["static"])
    """
    lab.python(source)
    report = lab.report()
    assert "io_uring" in report.lack("unhooked_io")
    assert "1 child process" in report.lack("unseen_children")
    assert os.fspath(static) in report.lack("untraced_program")
