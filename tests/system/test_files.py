# SPDX-License-Identifier: Apache-2.0
"""What happens to a live trace file, or its folder, must not reach the program."""

import os
import shutil
import subprocess

import pytest
from harness import PROGRAMS, need, need_root

BYSTANDER = PROGRAMS / "bystander"
OTHER = b"".join(b"%d\n" % i for i in range(200_000))


def start(lab, scene="plain", **settings):
    process = lab.start(BYSTANDER, scene, stdin=subprocess.PIPE, **settings)
    assert process.stdout.readline() == "ready\n"
    (file,) = lab.files()
    return process, file


def finish(lab, process):
    process.stdin.write("\n")
    result = lab.finish(process)
    assert (result.stdout, result.stderr) == ("done\n", "")


@pytest.mark.parametrize(
    "scene",
    "plain all_blocked blocked handled ignored in_handler in_wait threads timer".split(),
)
def test_truncation_ends_the_recording_only(lab, scene):
    process, file = start(lab, scene)
    os.truncate(file, 0)
    finish(lab, process)
    assert "its file was truncated" in lab.report().lack("stopped")
    assert file.stat().st_size == 0


def test_truncation_under_a_seccomp_filter_ends_the_recording_only(lab):
    process, file = start(lab, "sandboxed")
    os.truncate(file, 0)
    finish(lab, process)
    assert "truncated" in lab.tool("report", lab.trace, status=1).stderr


@pytest.mark.parametrize("size", [100, 4096, 8192, 10_000])
def test_a_file_that_is_cut_short_is_not_grown_back(lab, size):
    process, file = start(lab)
    os.truncate(file, size)
    finish(lab, process)
    assert "its file was truncated" in lab.report().lack("stopped")
    assert file.stat().st_size == size


def test_a_copy_made_before_truncation_gets_the_cause(lab):
    process, file = start(lab)
    shutil.copy(file, lab.folder / "copy.eeg")
    os.truncate(file, 0)
    finish(lab, process)
    report = lab.report(lab.trace, "copy.eeg")
    assert report.counts["send"] == 101 and len(report["processes"]) == 1
    assert "its file was truncated" in report.lack("stopped")


def test_truncating_the_hidden_files_too_loses_no_later_process(lab):
    script = 'for f in "$EEG_DIR"/.usage*; do : >"$f"; done; "$0" 1 7; "$0" 1 7; true'
    lab.run("bash", "-c", script, PROGRAMS / "loop")
    counts = [p["calls"] for p in lab.report().processes("loop") if p["calls"]]
    assert len(counts) == 2


@pytest.mark.parametrize("scene", ["plain", "threads"])
def test_other_bytes_written_into_the_file_do_no_harm(lab, scene):
    process, file = start(lab, scene)
    with open(file, "r+b") as same:
        same.write(b"\xfe" * len(OTHER))
    finish(lab, process)
    assert "written over" in lab.report().lack("stopped")
    assert file.stat().st_size == len(OTHER)


@pytest.mark.parametrize("put", [os.symlink, os.link, shutil.copy])
def test_what_takes_the_files_name_is_left_alone(lab, put):
    other = lab.folder / "other"
    other.write_bytes(OTHER)
    process, file = start(lab)
    file.rename(lab.folder / "moved")
    put(other, file)
    finish(lab, process)
    assert other.read_bytes() == file.read_bytes() == OTHER
    assert "moved or renamed" in lab.report().lack("stopped")
    whole = lab.report(lab.trace, "moved")
    assert whole.counts["send"] == 20_101 and whole.lack("stopped") == ""


def test_a_fifo_under_the_files_name_is_not_opened(lab):
    process, file = start(lab)
    file.unlink()
    os.mkfifo(file)
    finish(lab, process)
    assert "its file was removed" in lab.report().lack("stopped")


def test_recording_goes_on_in_a_folder_that_is_renamed(lab):
    process, _ = start(lab)
    lab.trace = lab.trace.rename(lab.folder / "rotated")
    finish(lab, process)
    report = lab.report()
    assert report.counts["send"] == 20_101 and report["lost_events"] == 0
    assert len(lab.files()) == 1 and not (lab.folder / "trace").exists()


def test_a_removed_folder_stays_removed_and_its_space_is_let_go(lab):
    source = """
        import os, shutil
        shutil.rmtree(os.environ["EEG_DIR"])
        for _ in range(20000):
            os.write(1, b"")
        print(sum(".eeg" in line for line in open("/proc/self/maps")))
    """
    assert lab.python(source).stdout == "0\n"
    assert not lab.trace.exists()


@pytest.mark.slow
def test_a_full_copy_on_write_disk_ends_the_recording_only(lab):
    need_root()
    if "btrfs" not in open("/proc/filesystems").read():
        pytest.skip("this kernel has no btrfs")
    script = f"""
        truncate -s 128M image && {need("mkfs.btrfs")} -q image >/dev/null &&
        mkdir volume && mount -o loop image volume && mkfifo go || exit
        LD_PRELOAD="$0" EEG_DIR=volume/trace "$1" <go | {{
            exec 3>go
            read -r line
            for try in 1 2 3; do sync -f volume; cat /dev/zero >volume/$try; done 2>/dev/null
            while head -c 4096 /dev/zero >>volume/1; do :; done 2>/dev/null
            echo >&3
            cat
        }}
        cp -r volume/trace trace
    """
    words = need("unshare"), "-m", "sh", "-c", script, lab.library, BYSTANDER
    assert lab.run(*words, traced=False).stdout == "done\n"
    assert "the disk was full" in lab.report().lack("stopped")


@pytest.mark.parametrize("folder", [None, "deep/traces"])
def test_git_does_not_see_a_folder_that_the_library_made(lab, folder):
    git = need("git"), "-c", "safe.directory=*"
    lab.run(*git, "init", "-q", traced=False)
    (lab.folder / "source").write_text("x")
    lab.run(*git, "add", "-A", EEG_DIR=folder)
    status = lab.run(*git, "status", "--porcelain", EEG_DIR=folder)
    assert status.stdout == "A  source\n"


def test_a_folder_of_the_users_is_not_hidden_from_git(lab):
    lab.run("true", EEG_DIR=".")
    assert not (lab.folder / ".gitignore").exists()


def test_an_earlier_copy_that_is_put_back_is_left_as_it_is(lab):
    script = """
        import glob, os, sys
        def work():
            for _ in range(50000):
                os.write(null, b"x")
        null = os.open(os.devnull, os.O_WRONLY)
        (name,) = glob.glob(f"{sys.argv[1]}/*.eeg")
        header = open(name, "rb").read(4096)
        work()
        os.pwrite(os.open(name, os.O_WRONLY), header, 0)
        size = os.path.getsize(name)
        work()
        assert os.path.getsize(name) == size
    """
    lab.python(script, lab.trace)
    assert "written over" in lab.report().lack("stopped")


def test_the_time_of_a_lost_file_is_unknown(lab):
    script = """
        import glob, os, sys, time
        time.sleep(0.3)
        os.truncate(*glob.glob(f"{sys.argv[1]}/*.eeg"), 0)
    """
    lab.python(script, lab.trace)
    path = lab.section("path")
    assert path["states"]["unknown"] == path["path_ns"] > 0.3e9
