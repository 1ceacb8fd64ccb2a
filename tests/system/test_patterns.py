# SPDX-License-Identifier: Apache-2.0
"""Faults of whole jobs that a function's name alone does not explain."""

import os
import signal
import socket
import textwrap

import pytest
from harness import PYTHON, need, wait_until

pytestmark = pytest.mark.tools


def first_finding(lab):
    return lab.report()["findings"][0]["text"]


def script(lab, source):
    (lab.folder / "job.py").write_text(textwrap.dedent(source).lstrip())
    return PYTHON, "-S", "job.py"


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_sqlites_busy_handler_leads_to_the_writer(lab, journal):
    source = """
        import sqlite3, sys, threading, time
        def connect(): return sqlite3.connect("db", timeout=60, isolation_level=None)
        def upload(): time.sleep(1)
        def archive():
            other = connect()
            other.execute("begin immediate"), held.set(), upload(), other.execute("commit")
        def save(): own.execute("insert into t values (1)")
        own, held = connect(), threading.Event()
        own.executescript(f"pragma synchronous=off; pragma journal_mode={sys.argv[1]}; create table t(x)")
        threading.Thread(target=archive).start(), held.wait(), save()
    """
    lab.run(*script(lab, source), journal)
    text = first_finding(lab)
    assert "sleeping in upload (job.py:3)" in text
    assert "It held SQLite's write lock, which save (job.py:7) was waiting for" in text


def test_many_short_processes_are_one_cause(lab):
    lab.run("sh", "-c", "for i in $(seq 100); do echo $i | cut -c1; done")
    assert "short processes (" in (text := first_finding(lab)) and "cut" in text


def test_short_processes_that_sleep_are_not_blamed_for_starting(lab):
    lab.run("sh", "-c", "for i in $(seq 60); do sleep 0.015; done")
    assert "sleeping" in first_finding(lab)


def test_calls_to_an_untraced_peer_one_after_another_are_counted(lab):
    source = """
        import socket, sys
        def ask(): peer.send(b"?"), peer.recv(1)
        peer = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
        for _ in range(12): ask()
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        job = lab.start(*script(lab, source), port)
        with listener.accept()[0] as client:
            while client.recv(1):
                lab.run("sleep", 0.05, traced=False), client.send(b"!")
    lab.finish(job)
    assert f"12 calls to tcp 127.0.0.1:{port}, one after another" in first_finding(lab)


def test_a_sleep_inside_a_package_is_named_there_too(lab):
    source = """
        import sched
        def drain(): events.run()
        events = sched.scheduler()
        events.enter(0.5, 0, int), drain()
    """
    lab.run(*script(lab, source))
    assert "sleeping in drain (job.py:2), inside run (sched.py:" in first_finding(lab)


def test_a_forked_worker_is_not_named_by_the_line_that_forked_it(lab):
    source = """
        import multiprocessing, time
        def start(): return multiprocessing.get_context("fork").Pool(1)
        def collect(): pool.apply(time.sleep, [0.7])
        pool = start()
        collect(), pool.close(), pool.join()
    """
    lab.run(*script(lab, source))
    text = first_finding(lab)
    assert "collect (job.py:3) was waiting for it" in text and "job.py:2" not in text


def test_a_name_has_no_abi_tag(lab):
    source = "#include <string>\n#include <unistd.h>\nstd::string nap() { usleep(300000); return {}; }\nint main() { nap(); }"
    (lab.folder / "job.cpp").write_text(source)
    lab.run("g++", "job.cpp", traced=False)
    lab.run("./a.out")
    assert "sleeping in nap()" in first_finding(lab)


RUST = """use std::{sync::*, thread::*, time::Duration};
fn download() { sleep(Duration::from_millis(200)) }
fn work(a: &Mutex<()>) { let _held = a.lock().unwrap(); download() }
fn cross(a: &Mutex<()>, b: &Mutex<()>, both: &Barrier) {
    let _a = a.lock().unwrap(); both.wait(); let _b = b.lock().unwrap();
}
fn main() {
    let (a, b, both) = (Mutex::new(()), Mutex::new(()), Barrier::new(2));
    spawn(|| loop { sleep(Duration::from_millis(100)) });
    scope(|all| if std::env::args().len() > 1 {
        all.spawn(|| cross(&a, &b, &both)); all.spawn(|| cross(&b, &a, &both));
    } else {
        for _ in 0..4 { all.spawn(|| work(&a)); }
    });
}"""


@pytest.mark.slow
def test_rusts_locks_are_named_when_held_and_when_crossed(lab):
    (lab.folder / "job.rs").write_text(RUST)
    lab.run(need("rustc"), "-g", "job.rs", traced=False, status=0)
    lab.run("./job")
    text = first_finding(lab)
    assert "sleeping in job::download (job.rs:2)" in text
    assert "it held a lock, for which" in text and "job::work (job.rs:3)" in text
    lab.trace = lab.folder / "hung"
    job = lab.start("./job", "cross")

    def findings():
        return lab.trace.exists() and lab.tool("report", lab.trace, status=None).stdout

    wait_until(lambda: "2 threads have waited" in (findings() or ""), "the deadlock")
    os.killpg(job.pid, signal.SIGKILL)
    assert "probably deadlocked: 2 threads have waited" in (text := first_finding(lab))
    assert "for a lock, the last in job::cross (job.rs:5)" in text
