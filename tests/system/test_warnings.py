# SPDX-License-Identifier: Apache-2.0
"""Many warnings of one kind are one line, with an example and the count."""

import shutil

import pytest
from harness import NOBODY, PROGRAMS, TOOLS, need_root
from test_options import READERS, SHIP

pytestmark = pytest.mark.tools


def record(lab, folder=None):
    folder = folder or lab.trace
    lab.run(PROGRAMS / "loop", 1, 10, EEG_DIR=folder)
    return next(folder.glob("*.eeg"))


def litter(folder, name, count, content=b""):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{name}{number}.eeg").write_bytes(content)


def assert_lines(lines, *wanted):
    """Each of `wanted` is the parts of exactly one line, and there is no other."""
    assert len(lines) == len(wanted), lines
    for parts in wanted:
        assert sum(all(part in line for part in parts) for line in lines) == 1, lines


def input_lacks(lab, trace):
    lacks = lab.report(trace)["lacks"]
    return [lack["text"] for lack in lacks if lack["kind"] == "input"]


@pytest.mark.parametrize("tool", READERS, ids=lambda tool: tool[0])
def test_each_kind_of_bad_file_gets_one_line(lab, tool):
    good = record(lab).read_bytes()
    litter(lab.trace, "empty: ", 1500)
    litter(lab.trace, "junk", 30, b"junk")
    litter(lab.trace, "twin", 20, good)
    for size in range(100, 110):
        (lab.trace / f"stub{size}.eeg").write_bytes(good[:size])
    result = lab.tool(*tool, EEG_DIR=lab.trace)
    assert_lines(
        result.stderr.splitlines(),
        ("empty: 0.eeg: empty file", "truncated", "1,500 such files"),
        ("junk0.eeg: not an EEG trace", "30 such files"),
        ("twin0.eeg: process", "20 such files"),
        ("stub100.eeg: byte 100: cut short", "10 such files"),
    )
    assert result.stdout.count("empty file") <= 1


def test_counts_add_up_over_merges_and_count_no_file_twice(lab):
    for name, count in ("a", 1100), ("b", 200):
        record(lab, lab.folder / name)
        litter(lab.folder / name, "empty", count)
        lab.tool("merge", "-o", f"{name}.eeg", name)
    lab.tool("merge", "-o", "both.eeg", "a.eeg", "b.eeg")
    assert_lines(input_lacks(lab, "both.eeg"), ("empty file", "1,300 such files"))
    lab.tool("merge", "-o", "again.eeg", "a.eeg", "b.eeg", "both.eeg")
    assert_lines(
        input_lacks(lab, "again.eeg"),
        ("empty file", "1,300 such files"),
        ("both.eeg: process", "2 such cases, in 1 file"),
    )


def test_with_no_usable_file_each_kind_is_still_one_line(lab):
    litter(lab.trace, "empty", 1200)
    litter(lab.trace, "junk", 1, b"junk")
    assert_lines(
        lab.tool("report", lab.trace, status=1).stderr.splitlines(),
        ("empty file", "1,200 such files"),
        ("junk0.eeg: not an EEG trace",),
    )


@pytest.mark.parametrize("tool", [SHIP, ["ctl", "pause"]], ids=lambda tool: tool[0])
def test_bad_arguments_share_a_line(lab, tool):
    litter(lab.trace, "empty", 50)
    result = lab.tool(*tool, *lab.files(), status=1)
    assert_lines(result.stderr.splitlines(), ("empty file", "50 such files"))


@pytest.mark.parametrize("tool", [["dump"], ["ctl", "pause"]], ids=lambda tool: tool[0])
def test_unreadable_files_share_a_line(lab, tool):
    need_root()
    litter(lab.trace, "private", 40, b"x")
    for file in lab.files():
        file.chmod(0o600)
    program = shutil.copy(TOOLS / f"eeg-{tool[0]}", lab.folder)
    result = lab.run(program, *tool[1:], "trace", traced=False, user=NOBODY, status=1)
    assert_lines(result.stderr.splitlines(), ("Permission denied", "40 such files"))
