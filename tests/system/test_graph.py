# SPDX-License-Identifier: Apache-2.0
"""What the graph needs of the recorder, on real processes; and the stored graph."""

import re
import shutil
import struct
import textwrap

import pytest
from described import Described
from harness import PROGRAMS, PYTHON, ROOT, functions, wait_until

GRAPH_SECTION = 12


def first_finding_of_hang(lab, *command):
    def hangs():
        findings = lab.files() and lab.report()["findings"]
        found[:] = findings[:1]
        return (
            found
            and found[0]["unit"] == "hang"
            and "At the end" not in found[0]["text"]
        )

    found = []
    lab.start(*command)
    wait_until(hangs, "the hang")
    return found[0]


def python_hang(lab, source):
    (lab.folder / "job.py").write_text(textwrap.dedent(source))
    return first_finding_of_hang(lab, PYTHON, "-S", "job.py")


def test_a_lock_that_was_held_across_a_fork(lab):
    finding = python_hang(
        lab,
        """
        import os, threading, time
        lock, taken = threading.Lock(), threading.Event()
        def keep():
            with lock:
                taken.set()
                time.sleep(600)
        def log():
            lock.acquire()
        threading.Thread(target=keep).start()
        taken.wait()
        os.wait() if os.fork() else log()
        """,
    )
    assert finding["function"] == "log" and "across the fork" in finding["text"]


def test_a_full_pipe_whose_reader_waits_for_the_writer(lab):
    finding = python_hang(
        lab,
        """
        import subprocess
        def run_tool():
            subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE).wait()
        run_tool()
        """,
    )
    assert re.search(
        "deadlocked. cat .* full pipe .* run_tool .* for cat .* to end", finding["text"]
    )


def test_a_reader_that_kept_the_write_end(lab):
    finding = python_hang(
        lab,
        """
        import os, subprocess
        def capture():
            reading, writing = os.pipe()
            subprocess.run(["echo"], stdout=writing)
            while os.read(reading, 9):
                pass
        capture()
        """,
    )
    assert finding["function"] == "capture" and "with itself" in finding["text"]


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    ("pool", "ask"),
    [
        ("concurrent.futures.ThreadPoolExecutor", "submit(%s).result()"),
        ("multiprocessing.pool.ThreadPool", "apply_async(%s).get()"),
    ],
)
def test_a_pool_that_waits_on_itself_beside_a_heartbeat(lab, pool, ask, workers):
    finding = python_hang(
        lab,
        f"""
        import concurrent.futures, multiprocessing.pool, threading, time
        pool, together = {pool}({workers}), threading.Barrier({workers})
        def outer():
            together.wait()
            pool.{ask % "int"}
        for _ in range({workers}):
            threading.Thread(target=lambda: pool.{ask % "outer"}).start()
        while True:
            time.sleep(0.1)
        """,
    )
    assert finding["function"] == "outer" and finding["evidence"] == "own-pool"


def test_futex_waits_with_no_time_out_are_a_hang(lab):
    finding = first_finding_of_hang(lab, PROGRAMS / "broken_promise")
    assert "every thread is waiting" in finding["text"]
    assert "await_answer" in finding["text"]


@pytest.mark.parametrize(
    "lock",
    [
        "fcntl.flock(file, fcntl.LOCK_EX)",
        "fcntl.lockf(file, fcntl.LOCK_EX)",
        "os.lockf(file.fileno(), os.F_LOCK, 0)",
    ],
)
@pytest.mark.parametrize("release", ["file.close()", "os._exit(0)"])
def test_a_file_lock_names_its_holder(lab, lock, release):
    lab.python(f"""
        import fcntl, os, time
        told, tell = os.pipe()
        def keep(file):
            {lock}
            os.write(tell, b"x")
            while "->" not in "".join(
                line for line in open("/proc/locks")
                if f":{{os.fstat(file.fileno()).st_ino}} " in line
            ):
                time.sleep(0.01)
            time.sleep(0.05)
            {release}
        def look_up(file):
            os.read(told, 1)
            {lock}
        (look_up if os.fork() else keep)(open("cache", "w"))
    """)
    (found,) = (
        each for each in lab.section("locks")["locks"] if "cache" in each["name"]
    )
    assert functions(found["waiters"][0])[0] == "look_up"
    assert functions(found["holders"][0])[0] == "keep"
    assert found["holders"][0]["pid"] != found["waiters"][0]["pid"]


def test_the_end_of_a_pipe_waits_for_a_daemon_that_inherited_it(lab):
    lab.python("""
        import subprocess
        subprocess.run("sleep 1.5 &", shell=True, stdout=subprocess.PIPE)
    """)
    text = lab.report()["findings"][0]["text"]
    assert "on sleep (pid" in text and "inherited the write end" in text


def graph_sections(data):
    at = data.index(struct.pack("<I", 0x5EC7EE61))
    while at < len(data):
        kind, _, size = struct.unpack_from("<3I", data, at + 8)
        if kind == GRAPH_SECTION:
            yield at, at + 64 + size
        at += 64 + size


@pytest.fixture
def merged(lab):
    text = (ROOT / "tests/described/convoy.txt").read_text()
    Described(text.split("==")[1].partition("\n")[2]).write(lab.trace)
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    return lab.folder / "run.eeg"


@pytest.mark.tools
def test_a_graph_that_is_missing_is_built_again(lab, merged):
    whole, data = lab.report("path", merged), merged.read_bytes()
    ((start, end),) = graph_sections(data)
    merged.write_bytes(data[:start] + data[end:])
    assert lab.report("path", merged)["chain"] == whole["chain"]


@pytest.mark.tools
def test_a_damaged_graph_is_reported_and_a_merge_mends_it(lab, merged):
    whole, data = lab.report("path", merged), bytearray(merged.read_bytes())
    ((_, end),) = graph_sections(data)
    data[end - 1] ^= 1
    merged.write_bytes(data)
    assert "damaged graph" in lab.report("path", merged).lack("input")
    lab.tool("merge", "-o", "again.eeg", merged)
    assert lab.report("path", "again.eeg")["chain"] == whole["chain"]


@pytest.mark.tools
def test_a_file_from_before_graphs_were_stored_gets_the_same_answers(lab):
    old = shutil.copy(ROOT / "tests/formats/1/merged.eeg", lab.folder / "old.eeg")
    lab.tool("merge", "-o", "new.eeg", old)
    assert not list(graph_sections(old.read_bytes()))
    assert list(graph_sections((lab.folder / "new.eeg").read_bytes()))
    findings = lab.report(old)["findings"]
    assert findings and findings == lab.report("new.eeg")["findings"]
