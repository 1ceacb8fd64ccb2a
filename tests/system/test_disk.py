# SPDX-License-Identifier: Apache-2.0
"""The room that a folder of traces takes, and what it keeps at its limits."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import (
    NOBODY,
    PROGRAMS,
    PYTHON,
    ROOT,
    need_root,
    need_user_namespaces,
    wait_until,
)

LOOP = PROGRAMS / "loop"
MANY = 'for i in $(seq {}); do env true; done; "$0" 1 77'


def length_of(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def has_newest(report):
    counts = [
        call["count"]
        for process in report.processes("loop")
        for call in process["calls"]
        if call["name"] == "pthread_mutex_lock"
    ]
    return 77 in counts


def on_small_volume(lab, options, script, **settings):
    """The script has the library as $1, and leaves the volume's files in `copy`."""
    whole = f"""
        mkdir small && mount -t tmpfs -o {options} none small && cd small || exit
        {script}
        status=$?; cp -r . ../copy; exit $status
    """
    lab.trace = lab.folder / "copy/eeg-trace"
    words = need_user_namespaces(), "-rm", "sh", "-c", whole, LOOP, lab.library
    return lab.run(*words, traced=False, **settings)


def test_a_short_command_leaves_one_page(lab):
    """One that is sampled, or preempted again and again, has more to record."""
    for _ in range(9):
        lab.run("date")
    assert sorted(file.stat().st_size for file in lab.files())[:5] == [4096] * 5
    writes = lab.dump().named("write")
    assert len(writes) == 9 and all(e["bytes"] and e["stack"] for e in writes)


def test_the_block_in_the_header_is_the_first_to_go(lab):
    job = lab.compile(
        """int main(void) {
            usleep(1);
            for (int i = 0; i < 50000; i++) CHECK(write(1, "", 0) == 0);
        }"""
    )
    lab.run(job, EEG_MAX_SIZE="64K")
    report = lab.report()
    assert set(report.counts) == {"write"}
    assert report.counts["write"] + report["lost_events"] == 50001


def test_the_oldest_finished_processes_make_way(lab):
    lab.run("sh", "-c", MANY.format(300), LOOP, EEG_MAX_TOTAL="1M")
    assert 512 << 10 < length_of(lab.trace) <= 1 << 20
    report = lab.report()
    assert has_newest(report) and len(report.processes("sh")) >= 1
    assert "were removed" in report.lack("evicted")
    assert report.lack("untraced_children") == ""


def test_separate_runs_share_the_limit(lab):
    for _ in range(30):
        lab.run(LOOP, 1, 10, EEG_MAX_TOTAL="256K")
    lab.run(LOOP, 1, 77, EEG_MAX_TOTAL="256K")
    assert length_of(lab.trace) <= 256 << 10 and has_newest(lab.report())


def test_busy_processes_leave_room_for_one_that_starts_later(lab):
    settings = dict(EEG_MAX_TOTAL="2M", EEG_DETAIL="all")
    for _ in range(4):
        lab.start(LOOP, 1, 0, **settings)

    def all_are_full():
        assert length_of(lab.trace) <= 2 << 20
        return len(lab.files()) == 4 and length_of(lab.trace) > 1 << 20

    wait_until(all_are_full, "the folder to fill")
    wait_until(lambda: "EEG_MAX_TOTAL" in lab.report().lack("overwritten"), "a reuse")
    lab.run(LOOP, 1, 77, **settings)
    assert length_of(lab.trace) <= 2 << 20 and has_newest(lab.report())


@pytest.mark.parametrize(
    "settings", [dict(EEG_KEEP="first"), dict(EEG_MAX_TOTAL="1T")], ids=str
)
def test_files_that_did_not_agree_to_go_are_kept(lab, settings):
    lab.run(LOOP, 1, 100_000, EEG_DETAIL="all", **settings)
    kept = {file: file.read_bytes() for file in lab.files()}
    result = lab.run("sh", "-c", "env true; env true", EEG_MAX_TOTAL="256K")
    assert {file: file.read_bytes() for file in lab.files()} == kept
    (line,) = result.stderr.splitlines()
    assert "raise EEG_MAX_TOTAL" in line


def test_other_files_in_the_folder_are_never_removed(lab):
    lab.run(LOOP, 1, 1, EEG_MAX_TOTAL="256K")
    (own,) = lab.files()
    lab.tool("merge", "-o", lab.trace / "1-ab-0.eeg", own)
    shutil.copy(own, lab.trace / "saved.eeg")
    shutil.copy(own, lab.folder / "linked")
    (lab.trace / "2-ab-0.eeg").symlink_to(lab.folder / "linked")
    (lab.trace / "3-ab-0.eeg").write_text("notes")
    released = next((ROOT / "tests/formats").rglob("[0-9]*-0.eeg"))
    shutil.copy(released, lab.trace / "4-ab-0.eeg")
    others = set(lab.files()) - {own}
    lab.run("sh", "-c", MANY.format(50), LOOP, EEG_MAX_TOTAL="256K")
    assert not own.exists() and all(file.exists() for file in others)


def test_room_that_the_user_has_freed_is_found(lab):
    settings = dict(EEG_MAX_TOTAL="256K", EEG_KEEP="first")
    lab.run("sh", "-c", MANY.format(50), LOOP, **settings)
    assert "EEG_MAX_TOTAL" in lab.report().lack("untraced_children")
    for file in lab.files():
        file.unlink()
    assert lab.run(LOOP, 1, 77, **settings).stderr == ""
    assert has_newest(lab.report())


def test_the_kernels_view_keeps_to_the_limit_too(lab):
    lab.record("sh", "-c", MANY.format(150), LOOP, EEG_MAX_TOTAL="1M")
    assert length_of(lab.trace) <= 1 << 20 and has_newest(lab.report())


@pytest.mark.parametrize(
    "job", ['"$0" 2 2000000; "$0" 1 77', MANY.format(400)], ids=["busy", "many"]
)
def test_half_of_a_small_volume_is_left_to_the_program(lab, job):
    script = f"""LD_PRELOAD="$1" sh -c '{job}' "$0"; head -c 1900k /dev/zero >out"""
    result = on_small_volume(lab, "size=4M", script, EEG_DETAIL="all")
    assert result.stderr == "" and has_newest(lab.report())


def test_inodes_are_left_to_the_program(lab):
    job = MANY.format(200) + "; touch a b c d e"
    script = f"""LD_PRELOAD="$1" sh -c '{job}' "$0" """
    assert on_small_volume(lab, "size=64M,nr_inodes=100", script).stderr == ""
    assert has_newest(lab.report())


def test_a_disk_that_is_nearly_full_is_left_alone(lab):
    script = """head -c 3800k /dev/zero >data; LD_PRELOAD="$1" sh -c 'env true; true'"""
    (line,) = on_small_volume(lab, "size=4M", script).stderr.splitlines()
    assert "full disk" in line and lab.files() == []


@pytest.mark.parametrize("calls", [0, 3000, 300_000])
def test_a_killed_process_leaves_a_file_little_longer_than_its_data(lab, calls):
    source = f"""
        import os
        for _ in range({calls}):
            os.write(1, b"")
        os.kill(os.getpid(), 9)
    """
    lab.python(source, status=-signal.SIGKILL)
    (file,) = lab.files()
    assert file.stat().st_size <= file.stat().st_blocks * 512 * 1.2 + (16 << 10)


WORKER = f"""
    import os
    def work():
        os.setgid({NOBODY})
        os.setuid({NOBODY})
        for _ in range({{}}):
            os.write(1, b"")
"""


def test_a_process_that_gave_up_root_still_grows_and_trims_its_file(lab):
    need_root()
    lab.python(WORKER.format(3_000_000) + "\n    work()")
    (file,) = lab.files()
    assert 8 << 20 < file.stat().st_size <= file.stat().st_blocks * 512
    assert lab.report()["lost_events"] == 0
    lab.run("cat", file, traced=False, user=NOBODY, status=1)


def test_a_file_out_of_its_processs_reach_is_trimmed_by_the_parent(lab):
    need_root()
    os.chmod(lab.folder, 0o700)
    source = """
    if not os.fork():
        work()
        os._exit(0)
    os.wait()
    os.kill(os.getpid(), 9)
    """
    lab.python(WORKER.format(50_000) + source, status=-signal.SIGKILL)
    assert length_of(lab.trace) < 1 << 20
    assert lab.report().counts["write"] == 50_000


def test_a_file_out_of_reach_keeps_its_newest_events(lab):
    need_root()
    os.chmod(lab.folder, 0o700)
    lab.python(WORKER.format(3_000_000) + "\n    work()\n    os.fsync(os.open('/', 0))")
    report = lab.report()
    assert "out of its reach" in report.lack("overwritten") and report.counts["fsync"]


def test_other_users_processes_keep_to_the_limit(lab):
    need_root()
    lab.share_library()
    loop = shutil.copy(LOOP, lab.folder)
    as_nobody = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"
    job = MANY.format(100)
    script = f"{job}; {as_nobody} sh -c '{job}' \"$0\"; {job}"
    lab.run("sh", "-c", script, loop, EEG_MAX_TOTAL="1M")
    assert length_of(lab.trace) <= 1 << 20
    assert has_newest(lab.report(lab.trace / f"user-{NOBODY}"))


def snapshot(lab):
    """But for the headers, where a process's end is noted in any case."""
    return {file: file.read_bytes()[1968:].rstrip(b"\0") for file in lab.files()}


CHILDREN = """
import os, subprocess, sys, threading
while os.read(0, 1):
    os.system("env true")
    subprocess.run(["true"])
    if not os.fork():
        os._exit(0)
    os.wait()
    import _sqlite3
    thread = threading.Thread(target=os.write, args=(1, b"\\n"))
    thread.start()
    thread.join()
"""


def start_children(process):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "\n"


@pytest.mark.parametrize("window", ["EEG_DELAY", "EEG_DURATION", "pause"])
def test_nothing_is_written_outside_the_window(lab, window):
    settings = {"EEG_DELAY": {window: "1h"}, "EEG_DURATION": {window: "1ms"}}
    source = "print(flush=True)" + CHILDREN
    process = lab.start(
        PYTHON, "-Sc", source, stdin=subprocess.PIPE, **settings.get(window, {})
    )
    process.stdout.readline()
    if window == "pause":
        syscall = f"/proc/{process.pid}/syscall"
        wait_until(lambda: open(syscall).read().startswith("0 0x0 "), "its read")
        lab.tool("ctl", "pause", lab.trace)
        # The call that was in flight still gets its end.
        start_children(process)
    before = snapshot(lab)
    start_children(process)
    lab.finish(process)
    assert len(before) == 1 and snapshot(lab) == before


def test_eeg_record_writes_nothing_outside_the_window(lab):
    lab.record("sh", "-c", MANY.format(20), LOOP, EEG_DELAY="1h")
    assert len(lab.files()) == 1


def test_a_child_born_before_the_window_records_in_it(lab):
    child = "import os, time; time.sleep(1.5); os.fsync(os.open('/', 0))"
    lab.run("sh", "-c", 'env true; "$0" -Sc "$1"; true', PYTHON, child, EEG_DELAY="1s")
    report = lab.report()
    (fsync,) = lab.dump().named("fsync")
    assert fsync["stack"][0]["function"] and fsync["ts"] > 1_500_000_000
    assert report["runs"] == 1 and report["lost_events"] == 0


def test_a_child_born_paused_is_resumed_after_its_parent_has_gone(lab):
    child = "import os; print(flush=True); os.read(3, 1); os.fsync(os.open('/', 0))"
    script = 'echo; read line; exec 3<&0; "$0" -Sc "$1" &'
    process = lab.start("sh", "-c", script, PYTHON, child, stdin=subprocess.PIPE)
    process.stdout.readline()
    lab.tool("ctl", "pause", lab.trace)
    start_children(process)
    process.wait()
    assert len(lab.files()) == 1
    assert "born paused" in lab.tool("ctl", "resume", lab.trace).stdout
    lab.finish(process)
    report = lab.report()
    assert report.counts["fsync"] == 1 and report["runs"] == 1
