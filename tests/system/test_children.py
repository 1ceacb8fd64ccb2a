# SPDX-License-Identifier: Apache-2.0
"""Every descendant writes to the run's folder, or is reported as missing."""

import os
import re
import shutil

import pytest
from harness import NOBODY, PROGRAMS, need, need_root

LOOP = PROGRAMS / "loop"

STARTS = {
    "posix_spawn": "os.posix_spawn(loop, words, os.environ)",
    "vfork": "subprocess.Popen(words)",
    "fork": "os.fork() or os.execv(loop, words)",
    "exec": "os.execv(loop, words)",
    "system": "os.system(' '.join(words) + ' &')",
    "popen": "ctypes.CDLL(None).popen(' '.join(words).encode(), b'w')",
    "bare": "os.posix_spawn(loop, words, {'LD_PRELOAD': os.environ['LD_PRELOAD']})",
}


def launch(lab, start, before="", loop=LOOP, **settings):
    """The launcher moves to another folder, starts `loop`, and is gone at once."""
    (lab.folder / "app").mkdir(exist_ok=True)
    os.chmod(lab.folder / "app", 0o777)
    source = f"""
        import ctypes, os, subprocess
        loop, words = "{loop}", ["{loop}", "1", "77"]
        os.chdir("app")
        {before}
        {STARTS[start]}
        os._exit(0)
    """
    result = lab.python(source, **settings)
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert list((lab.folder / "app").iterdir()) == []
    return lab.report()


def assert_recorded(report):
    calls = [call for loop in report.processes("loop") for call in loop["calls"]]
    assert [c["count"] for c in calls if c["name"] == "pthread_mutex_lock"] == [77]
    assert report["runs"] == 1


@pytest.mark.parametrize("start", STARTS)
def test_a_child_finds_the_folder_without_its_parent(lab, start):
    assert_recorded(launch(lab, start, EEG_DIR="trace"))


@pytest.mark.parametrize("start", STARTS)
def test_and_after_a_change_of_user(lab, start):
    need_root()
    lab.share_library()
    loop = shutil.copy(LOOP, lab.folder)
    drop = f"os.setuid({NOBODY})"
    assert_recorded(launch(lab, start, drop, loop, EEG_DIR="trace"))


@pytest.mark.parametrize("start", ["posix_spawn", "exec"])
def test_a_child_that_cannot_reach_the_library_or_folder_is_reported(lab, start):
    need_root()
    private = lab.folder / "private"
    private.mkdir(0o700)
    lab.library = shutil.copy(lab.library, private)
    lab.trace = private / "trace"
    report = launch(lab, start, f"os.setuid({NOBODY})", shutil.copy(LOOP, lab.folder))
    assert "left no trace" in report.lack(
        "untraced_program" if start == "exec" else "unseen_children"
    )


@pytest.mark.parametrize("start", ["posix_spawn", "vfork", "exec"])
def test_a_relative_ld_preload_holds_after_cd(lab, start):
    lab.share_library()
    assert_recorded(launch(lab, start, LD_PRELOAD="./libeegpre.so"))


def test_the_environment_is_as_it_was_passed(lab):
    lab.share_library()
    given = ["A=1", "LD_PRELOAD=./libeegpre.so", "Z=2"]
    assert lab.run("env", "-i", *given, "env").stdout.split() == given


def test_a_static_program_in_between_passes_the_run_on(lab):
    (lab.folder / "hop.c").write_text(
        "#include <unistd.h>\n"
        'int main(int c, char **v) { return chdir("/") || execv(v[1], v + 1); }'
    )
    lab.run("gcc", "-static", "hop.c", "-o", "hop", traced=False)
    lab.run("sh", "-c", f"./hop {LOOP} 1 77; true", EEG_DIR="trace")
    assert_recorded(lab.report())


@pytest.mark.slow
def test_a_child_of_go_finds_the_folder(lab):
    (lab.folder / "start.go").write_text(
        'package main\nimport "C"\nimport "os/exec"\nfunc main() {\n'
        f'c := exec.Command("{LOOP}", "1", "77"); c.Dir = "/proc"; c.Run() }}\n'
    )
    lab.run(need("go"), "build", "start.go", traced=False, HOME=lab.folder)
    assert lab.run("./start", EEG_DIR="trace").stderr == ""
    assert_recorded(lab.report())


NESTED = 'v=$(expr 1 + 1 2>&1; env X=1 sh -c "env true" 2>&1); echo "$v"'


@pytest.mark.parametrize(
    "settings",
    [
        dict(EEG_DIR="/proc/none"),
        dict(EEG_DIR="/proc/none", EEG_KEEP="some"),
        dict(EEG_DIR="~nobody/traces"),
        dict(EEG_DETAILS="all"),
        dict(EEG_KEEP="some", EEG_DURATION="1ns"),
    ],
    ids=str,
)
def test_a_warning_is_printed_once_for_a_run(lab, settings):
    result = lab.run("bash", "-c", NESTED, **settings)
    assert result.stdout == "2\n"
    lines = result.stderr.splitlines()
    assert len(lines) == len(set(lines)) == len(settings.keys() - {"EEG_DURATION"})


def test_a_childs_own_mistake_is_told_once_too(lab):
    script = "EEG_KEEP=some sh -c 'env true; EEG_TAGS=a=b env true'"
    assert len(lab.run("sh", "-c", script).stderr.splitlines()) == 1


def test_a_forked_child_writes_only_the_modules_that_it_needs(lab):
    (lab.folder / "empty.c").write_text("int nothing;")
    lab.run("gcc", "-shared", "empty.c", "-o", "0.so", traced=False)
    for number in range(1, 300):
        shutil.copy(lab.folder / "0.so", lab.folder / f"{number}.so")
    source = """
        import ctypes, os
        for number in range(300):
            ctypes.CDLL(f"./{number}.so")
        child = os.fork() or os._exit(os.write(1, b""))
        print(child)
        os.wait()
    """
    # A child that is kept waiting for a CPU counts as long-lived.
    for _ in range(20):
        child = lab.python(source).stdout.strip()
        (file,) = lab.trace.glob(f"{child}-*")
        if b"/150.so" not in file.read_bytes():
            break
    assert b"/150.so" not in file.read_bytes() and b"python" in file.read_bytes()
    assert any(b"/150.so" in other.read_bytes() for other in lab.files())


def test_a_shell_without_the_library_is_counted(lab):
    lab.python("import os; os.environ.clear(); os.system('true')")
    assert "LD_PRELOAD was gone" in lab.report().lack("untraced_children")


def test_a_child_in_a_pid_namespace_is_known_to_its_parent(lab):
    need_root()
    lab.run(need("unshare"), "-pf", "--mount-proc", "sh", "-c", "sleep 0.5; true")
    report = lab.report()
    assert "waited on sleep" in report["findings"][0]["text"]
    assert "unseen_children" not in [lack["kind"] for lack in report["lacks"]]


def test_only_a_process_without_an_exit_is_said_to_lack_one(lab):
    lab.python("import os; os._exit(0)")
    assert "no_end" not in [lack["kind"] for lack in lab.report()["lacks"]]
    lab.run("sh", "-c", "for i in 1 2 3 4 5; do sh -c 'kill -9 $$'; done; true")
    (lack,) = (lack for lack in lab.report()["lacks"] if lack["kind"] == "no_end")
    assert lack["text"].endswith("The like holds for 4 more processes.")


def test_a_window_is_dated_by_its_settings(lab):
    lab.run("sh", "-c", "sleep 0.3; sleep 1; true", EEG_DELAY="0.1", EEG_DURATION="0.6")
    lacks = [(lack["kind"], lack["text"]) for lack in lab.report()["lacks"]]
    stops = [
        re.search(r"at (\d+) ms", text) for kind, text in lacks if kind == "stopped"
    ]
    assert stops and all(690 <= int(stop[1]) <= 710 for stop in stops)
    late = max(process["pid"] for process in lab.report().processes("sleep"))
    assert not any(kind == "delayed" and str(late) in text for kind, text in lacks)
