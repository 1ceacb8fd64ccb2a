# SPDX-License-Identifier: Apache-2.0
"""Traces that arrive as archives."""

import gzip
import io
import os
import random
import signal
import tarfile
import zipfile
import zlib

import pytest
from harness import BUILD, PROGRAMS, TOOLS, wait_until
from test_options import READERS, SHIP

pytestmark = pytest.mark.tools


def record(lab, scale=1):
    for rounds in 10, 20, 30:
        lab.run(PROGRAMS / "loop", 1, rounds * scale, EEG_DETAIL="all")
    (lab.folder / "scratch").mkdir()


def tool(lab, *words, **settings):
    result = lab.tool(*words, TMPDIR=lab.folder / "scratch", **settings)
    assert not list((lab.folder / "scratch").iterdir())
    return result


def shell(lab, script, *arguments, **settings):
    return lab.run("sh", "-ec", script, *arguments, traced=False, **settings)


def write_tar(path, members, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def locks(lab, trace):
    return lab.report(trace).counts["pthread_mutex_lock"]


@pytest.mark.parametrize(
    "packing",
    [
        "tar cf packed trace",
        "tar czf packed -C trace .",
        "tar cSzf packed trace",
        "tar cSf packed --format=pax trace",
        "mkdir -p .a/b/c/d; cp -r trace .a/b/c/d; tar cf packed .a",
        "python3 -m tarfile -c p.xz trace; mv p.xz packed",
        "python3 -m zipfile -c packed trace",
    ],
)
def test_an_archive_reads_as_its_folder_does(lab, packing):
    record(lab)
    for name in ".gitignore", ".usage-0", "._1.eeg", "notes.txt":
        (lab.trace / name).write_text("junk")
    shell(lab, packing)
    packed, plain = tool(lab, "dump", "packed"), tool(lab, "dump", "trace")
    assert packed.stdout.count("pthread_mutex_lock") == 60
    assert (packed.stdout, packed.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("words", READERS, ids=lambda words: words[0])
def test_every_reader_takes_an_archive(lab, words):
    record(lab)
    shell(lab, "tar czf t.tgz trace; rm -r trace")
    tool(lab, *words, EEG_DIR="t.tgz")


def test_a_merged_file_may_be_packed_or_only_compressed(lab):
    record(lab)
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    shell(lab, "tar czf run.tgz run.eeg; gzip run.eeg")
    assert locks(lab, "run.tgz") == locks(lab, "run.eeg.gz") == 60
    tool(lab, "view", "--html", "out", "run.tgz")


def test_an_archive_is_fetched_from_another_machine(lab):
    record(lab)
    shell(lab, """tar czf t.tgz trace; echo 'exec sh -c "$3"' >ssh""")
    assert lab.report("--ssh=sh ssh", "node:t.tgz").counts["pthread_mutex_lock"] == 60


def test_a_members_name_is_never_used_and_links_are_not_followed(lab):
    record(lab)
    first, second, third = lab.files()
    names = "../../up.eeg", f"{lab.folder}/absolute.eeg"
    write_tar(
        lab.folder / "t", zip(names, map(type(first).read_bytes, lab.files())), "w"
    )
    with tarfile.open(lab.folder / "t", "a") as archive:
        for kind in tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE:
            member = tarfile.TarInfo(f"{kind.decode()}.eeg")
            member.type, member.linkname = kind, str(third)
            archive.addfile(member)
    before = set(lab.folder.rglob("*"))
    warnings = tool(lab, "dump", "t").stderr
    assert "not a regular file; skipped (one of 3 such files)" in warnings
    assert locks(lab, "t") == lab.report(first, second).counts["pthread_mutex_lock"]
    assert set(lab.folder.rglob("*")) == before


def test_thousands_of_members_need_few_descriptors(lab):
    lab.run(BUILD / "tests/generate", "trace", "links=1000", "rounds=2", traced=False)
    script = 'tar czf t.tgz trace; ulimit -n 64; exec "$0" t.tgz'
    assert len(lab.files()) == 2000
    packed = shell(lab, script, TOOLS / "eeg-dump")
    assert packed.stdout == lab.tool("dump", "trace").stdout


@pytest.mark.parametrize("packing", ["tar cSf", "tar czf", "python3 -m zipfile -c"])
def test_a_cut_archive_gives_what_it_has_and_says_so(lab, packing):
    record(lab, 1000)
    shell(lab, f"{packing} whole trace")
    whole = (lab.folder / "whole").read_bytes().rstrip(b"\0")
    (lab.folder / "cut").write_bytes(whole[: len(whole) * 3 // 4])
    assert "cut: the archive is cut short" in tool(lab, "report", "cut").stderr
    assert 10_000 <= locks(lab, "cut") < 60_000
    for size in range(1, len(whole) - 1000, len(whole) // 20):
        (lab.folder / "cut").write_bytes(whole[:size])
        result = tool(lab, "report", "cut", status=None)
        assert result.returncode in (0, 1) and " cut: " in result.stderr


@pytest.mark.parametrize("packing", ["tar cSf", "tar czf", "python3 -m zipfile -c"])
def test_random_damage_to_an_archive_never_crashes_a_tool(lab, packing):
    record(lab)
    shell(lab, f"{packing} whole trace")
    sound = (lab.folder / "whole").read_bytes()
    used = [at for at, byte in enumerate(sound) if byte]
    for seed in range(20):
        chance, data = random.Random(seed), bytearray(sound)
        for at in chance.sample(used, chance.choice([1, 5, 50])):
            data[at] = chance.randrange(256)
        (lab.folder / "harmed").write_bytes(data)
        result = tool(lab, "dump", "harmed", status=None)
        assert result.returncode == 0 or (
            result.returncode == 1 and "harmed" in result.stderr
        )


def test_an_archive_without_a_trace_is_named_with_the_cause(lab):
    (lab.folder / "scratch").mkdir()
    write_tar(lab.folder / "other", [("a.txt", b"a"), ("._a.eeg", b"a")])
    write_tar(lab.folder / "junk", [("a.eeg", b"a")])
    zipfile.ZipFile(lab.folder / "empty", "w").close()
    (lab.folder / "text").write_bytes(gzip.compress(b"some text"))
    for name, message in [
        ("other", "other: no trace files (*.eeg)"),
        ("empty", "empty: no trace files (*.eeg)"),
        ("junk", "junk/a.eeg: not an EEG trace"),
        ("text", "text: not an EEG trace"),
    ]:
        for words in ["report"], ["top", "--once"]:
            assert message in tool(lab, *words, name, status=1).stderr


def zeros_in_gzip(first, mebibytes):
    packer = zlib.compressobj(9, wbits=31)
    head = packer.compress(first) + packer.flush(zlib.Z_FULL_FLUSH)
    zeros = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    return head + zeros * mebibytes


@pytest.mark.parametrize("name", ["bomb.eeg", "bomb.txt", None])
def test_a_bomb_is_refused(lab, name):
    record(lab)
    member = tarfile.TarInfo(name or "")
    member.size = 1 << 40
    first = member.tobuf(tarfile.GNU_FORMAT) if name else lab.files()[0].read_bytes()
    (lab.folder / "bomb").write_bytes(zeros_in_gzip(first, 1 if name else 2000))
    assert "the limit is 1 GiB" in tool(lab, "report", "bomb", status=1).stderr


def test_holes_are_free_only_in_a_process_file(lab):
    record(lab)
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    for file in lab.files()[0], lab.folder / "run.eeg":
        os.truncate(file, 1 << 36)
    shell(lab, "tar cSf processes trace; tar cSf merged run.eeg")
    assert locks(lab, "processes") == 60
    assert "the limit is" in tool(lab, "report", "merged", status=1).stderr


def test_a_killed_tool_leaves_no_scratch_files(lab):
    record(lab)
    shell(lab, "tar cf t.tar trace; echo 'exec sleep 600' >ssh")
    scratch = lab.folder / "scratch"
    words = TOOLS / "eeg-dump", "--ssh=sh ssh", "t.tar", "node:x"
    process = lab.start(*words, traced=False, TMPDIR=scratch)
    wait_until(lambda: len(list(scratch.glob("*/*"))) == 3, "the members")
    os.killpg(process.pid, signal.SIGKILL)
    lab.finish(process, -signal.SIGKILL)
    assert not list(scratch.glob("*/"))


def test_an_archive_is_not_overwritten_and_scratch_must_be_writable(lab):
    record(lab)
    shell(lab, "tar cf t.tar trace")
    result = tool(lab, "merge", "-o", "t.tar", "t.tar", status=1)
    assert "will not be overwritten" in result.stderr
    assert "set TMPDIR" in lab.tool("dump", "t.tar", TMPDIR="none", status=1).stderr


@pytest.mark.parametrize(
    "words",
    [["ctl", "pause"], ["top", "--json"], [*SHIP, "--follow"]],
    ids=lambda words: words[0],
)
def test_what_needs_a_live_folder_says_so(lab, words):
    record(lab)
    shell(lab, "tar czf t.tgz trace")
    message = tool(lab, *words, "t.tgz", status=1).stderr
    assert "t.tgz: an archive, but" in message and "needs the live folder" in message
