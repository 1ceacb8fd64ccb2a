# SPDX-License-Identifier: Apache-2.0
"""Wrong, damaged and hostile input to the tools."""

import json
import os
import random
import re
import shutil

import pytest
from harness import PROGRAMS, ROOT, TOOLS

pytestmark = pytest.mark.tools

READERS = [["dump"], ["report"], ["merge", "-o", "out.eeg"]]
COMMANDS = sorted(main.parent.name for main in ROOT.glob("tools/*/main.c"))


def record(lab, rounds=100_000):
    """With no samples, whose half-empty block could lie anywhere in the file."""
    lab.run(PROGRAMS / "loop", 1, rounds, EEG_DETAIL="all", EEG_DISABLE="samples")
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    return {"process": lab.files()[0], "merged": lab.folder / "run.eeg"}


@pytest.mark.parametrize("tool", [*READERS, ["ctl", "pause"]], ids=lambda tool: tool[0])
def test_what_is_no_trace_is_named_with_the_cause(lab, tool):
    (lab.folder / "empty").touch()
    (lab.folder / "foreign").write_text("#!/bin/sh\n" * 1000)
    (lab.folder / "bare").mkdir()
    os.mkfifo(lab.folder / "fifo")
    for name, cause in [
        ("missing", "No such file"),
        ("empty", "empty file"),
        ("foreign", "not an EEG trace"),
        ("bare", "no trace files"),
        ("fifo", "not a regular file"),
    ]:
        result = lab.tool(*tool, name, status=1)
        assert result.stdout == "" and result.stderr.startswith(
            f"eeg-{tool[0]}: {name}: {cause}"
        )
    assert "eeg-trace: No such file" in lab.tool(*tool, status=1).stderr
    assert {path.name for path in lab.folder.iterdir()} == {
        "empty",
        "foreign",
        "bare",
        "fifo",
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_help_version_and_usage(lab, command):
    text = lab.tool(command, "--help").stdout
    assert (
        text.startswith(f"Usage: eeg-{command}")
        and max(map(len, text.splitlines())) <= 80
    )
    assert re.fullmatch(
        rf"eeg-{command} [\d.]+\n", lab.tool(command, "--version").stdout
    )
    assert "--bogus" in lab.tool(command, "--bogus", status=2).stderr


@pytest.mark.parametrize(
    "option",
    [
        "--from=soon",
        "--to=0",
        "--pid=1,x",
        "--pid=-1",
        "--run=0",
        "--run=1,2",
        "--from",
    ],
)
def test_a_malformed_option_is_a_usage_error(lab, option):
    assert option.split("=")[0] in lab.tool("dump", option, status=2).stderr


def test_a_selection_of_nothing_is_an_error(lab):
    record(lab, 1)
    for option in "--host=nowhere", "--pid=1", "--run=2", "--from=1h":
        assert (
            option.split("=")[0]
            in lab.tool("report", option, lab.trace, status=1).stderr
        )


@pytest.mark.parametrize("kind", ["process", "merged"])
def test_a_later_version_is_refused(lab, kind):
    file = record(lab, 1)[kind]
    with open(file, "r+b") as out:
        out.seek(8)
        out.write(b"\x63")
    assert "version 99" in lab.tool("dump", file, status=1).stderr


def test_merge_never_harms_an_input_or_leaves_half_an_output(lab):
    files = record(lab)
    before = {file: file.read_bytes() for file in files.values()}
    os.symlink(files["merged"], lab.folder / "symbolic")
    os.link(files["process"], lab.folder / "hard")
    for output, source in [
        ("run.eeg", "run.eeg"),
        ("symbolic", "run.eeg"),
        ("hard", lab.trace),
        (files["process"], lab.trace),
        (files["process"], "run.eeg"),
    ]:
        assert (
            "will not be overwritten"
            in lab.tool("merge", "-o", output, source, status=1).stderr
        )
    lab.tool("merge", "-o", "run.eeg", lab.trace, "missing", status=1)
    assert (
        "No space left"
        in lab.tool("merge", "-o", "/dev/full", lab.trace, status=1).stderr
    )
    assert (
        "nowhere/x" in lab.tool("merge", "-o", "nowhere/x", lab.trace, status=1).stderr
    )
    script = 'ulimit -f "$1"; exec "$0" -o run.eeg trace'
    for blocks in 1, (files["merged"].stat().st_size - 1) // 512:
        result = lab.run(
            "sh", "-c", script, TOOLS / "eeg-merge", blocks, traced=False, status=1
        )
        assert "File too large" in result.stderr
    assert {file: file.read_bytes() for file in before} == before
    assert {path.name for path in lab.folder.iterdir()} == {
        "trace",
        "run.eeg",
        "symbolic",
        "hard",
    }


@pytest.mark.parametrize("kind", ["process", "merged"])
@pytest.mark.parametrize("harm", ["cut", "flip", "zeros"])
def test_damage_costs_only_what_it_touched(lab, kind, harm):
    file = record(lab)[kind]
    data = bytearray(file.read_bytes())
    middle = len(data) // 2 // 4096 * 4096 + 1000
    if harm == "cut":
        del data[middle:]
    elif harm == "flip":
        data[middle] ^= 0x55
    else:
        data[middle : middle + 5000] = bytes(5000)
    file.write_bytes(data)
    result = lab.tool("report", "--json", file)
    assert re.search(rf"warning: {re.escape(str(file))}: byte \d+: ", result.stderr)
    locks = lab.report(file).counts["pthread_mutex_lock"]
    assert (35_000 if harm == "cut" else 55_000) < locks < 100_000


def test_one_bad_file_does_not_sink_the_rest(lab):
    good = record(lab, 10)["process"]
    (lab.trace / "junk.eeg").write_text("junk")
    (lab.trace / "stub.eeg").write_bytes(good.read_bytes()[:100])
    shutil.copy(good, lab.trace / "twin.eeg")
    warnings = lab.tool("merge", "-o", "again.eeg", lab.trace).stderr
    report = lab.report("again.eeg")
    assert report.counts["pthread_mutex_lock"] == 10
    for name in "junk.eeg", "stub.eeg", "twin.eeg":
        assert name in warnings and name in report.lack("input")


@pytest.mark.parametrize("kind", ["process", "merged"])
def test_random_damage_never_crashes_a_tool(lab, kind):
    lab.run(PROGRAMS / "every_call")
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    largest = max(lab.files(), key=lambda file: file.stat().st_blocks)
    sound = (largest if kind == "process" else lab.folder / "run.eeg").read_bytes()
    used = [at for at, byte in enumerate(sound) if byte]
    for seed in range(40):
        chance, data = random.Random(seed), bytearray(sound)
        for at in chance.sample(used, chance.choice([1, 5, 50])):
            data[at] = chance.choice([0, 0xFF, chance.randrange(256)])
        (lab.folder / "harmed.eeg").write_bytes(data)
        result = lab.tool(*READERS[seed % 3], "harmed.eeg", status=None, limit=60)
        assert result.returncode == 0 or (
            result.returncode == 1 and "harmed.eeg" in result.stderr
        )


def test_names_from_the_program_stay_text(lab):
    nasty = b'\x1b]0;x\x07"\\\n\x9b\xff\xc2\x9b'
    name = os.fsdecode(nasty)
    program = shutil.copy(PROGRAMS / "stacks", lab.folder / name)
    lab.run("objcopy", "--redefine-sym", f"leaf={name}", program, traced=False)
    lab.run(program, 1, EEG_HOST=name, EEG_TAGS=f"{name}={name}")
    (lab.trace / f"{name}.eeg").touch()
    for tool in [
        *READERS,
        ["report", "--all"],
        ["dump", "--stacks"],
        ["dump", "--json"],
        ["report", "--json"],
        ["top", "--once"],
        ["top", "--once", "--json"],
    ]:
        result = lab.tool(*tool, lab.trace)
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    decoded = nasty.decode(errors="replace")
    lock = lab.dump().named("pthread_mutex_lock")[0]
    assert lock["host"] == lock["thread"] == lock["stack"][0]["function"] == decoded
    report = json.loads(lab.tool("report", "--json", lab.trace).stdout)
    assert report["processes"][0]["tags"] == {decoded: decoded}
