# SPDX-License-Identifier: Apache-2.0
"""eeg-record -p: what a running process waits in, seen from outside."""

import os
import pty
import subprocess

import pytest
from harness import BUILD, NOBODY, PYTHON, functions, need, wait_until
from running import (
    all_asleep,
    attach,
    first_finding,
    lend_to,
    maps_of,
    start,
    start_c,
    start_python,
    status_of,
    watch,
)

DEADLOCK = """
    pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t ledger = PTHREAD_RWLOCK_INITIALIZER;
    pthread_barrier_t both;
    volatile int size = 40;
    HELPER void debit(void) {
        char note[300] = "";
        pthread_mutex_lock(&accounts); pthread_barrier_wait(&both);
        pthread_rwlock_rdlock(&ledger); puts(note);
    }
    HELPER void credit(void) {
        char *note = __builtin_alloca(size);
        pthread_rwlock_wrlock(&ledger); pthread_barrier_wait(&both);
        READY(); pthread_mutex_lock(&accounts); puts(note);
    }
    void *payer(void *x) { debit(); return x; }
    void *payee(void *x) { credit(); return x; }
    int main(void) {
        pthread_t first, second;
        pthread_barrier_init(&both, NULL, 2);
        pthread_create(&first, NULL, payer, NULL);
        pthread_create(&second, NULL, payee, NULL);
        return !pthread_join(first, NULL);
    }
"""


def deadlocked(lab, *flags):
    job = start_c(lab, DEADLOCK, *flags)
    all_asleep(job.pid, 3)
    return job


@pytest.mark.tools
@pytest.mark.parametrize(
    ("flags", "record"),
    [
        ("-O0", watch),
        ("-O2", watch),
        ("-fno-omit-frame-pointer", watch),
        ("-O2", attach),
    ],
)
def test_an_old_deadlock_is_named(lab, flags, record):
    job = deadlocked(lab, flags)
    assert not record(lab, job.pid).stderr
    finding = first_finding(lab)
    assert finding["unit"] == "hang" and "2 threads are deadlocked" in finding["text"]
    for name in "debit", "credit", "lock accounts", "lock ledger":
        assert name in finding["text"]
    stacks = {e["name"]: functions(e) for e in lab.dump().events if e.get("stack")}
    assert stacks["pthread_rwlock_rdlock"][:2] == ["debit", "payer"]
    assert stacks["pthread_mutex_lock"][:2] == ["credit", "payee"]
    assert stacks["pthread_join"][0] == "main"


def test_watching_neither_wakes_a_thread_nor_maps_anything(lab):
    job = deadlocked(lab)
    before = maps_of(job.pid), status_of(job.pid, "voluntary_ctxt_switches")
    watch(lab, job.pid)
    assert before == (maps_of(job.pid), status_of(job.pid, "voluntary_ctxt_switches"))


def test_the_trace_stays_the_same_once_the_process_has_gone(lab):
    job = deadlocked(lab)
    watch(lab, job.pid)
    before = lab.report()
    lab.end_processes()
    assert lab.report() == before


def test_python_s_frames_are_in_a_hang(lab):
    job = start_python(
        lab,
        """
        import threading
        stock, orders, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
        def réserve():
            with stock: both.wait(); orders.acquire()
        def ship():
            with orders: both.wait(); print(); stock.acquire()
        threading.Thread(target=réserve).start()
        ship()
        """,
    )
    all_asleep(job.pid, 2)
    watch(lab, job.pid)
    waits = lab.dump().named("sem_wait")
    frames = [wait["stack"][0] for wait in waits]
    assert {(f["function"], f["line"]) for f in frames} == {("réserve", 4), ("ship", 6)}
    finding = first_finding(lab)
    assert finding["unit"] == "hang" and finding["function"] in ("réserve", "ship")


def test_a_contended_python_service_shows_both_functions(lab):
    job = start_python(
        lab,
        """
        import threading, time, zlib
        lock, table = threading.Lock(), bytes(range(256)) * 40000
        def reprice():
            while True:
                with lock: zlib.compress(table)
                time.sleep(0.002)
        def quote():
            while True:
                with lock: pass
                time.sleep(0.001)
        for work in reprice, quote, quote: threading.Thread(target=work).start()
        print(); time.sleep(100)
        """,
    )
    watch(lab, job.pid, "1s")
    text = first_finding(lab)["text"]
    assert "reprice (app.py:5)" in text and "quote (app.py:9)" in text


@pytest.mark.parametrize("kind", ["flock", "lockf", "pipe", "tcp", "unix"])
def test_a_stranger_at_the_other_end_is_named(lab, kind):
    source = """
        import fcntl, os, socket, sys, time
        kind, role = sys.argv[1:]
        def meet():
            if kind == "pipe":
                if role == "holder": os.mkfifo("fifo")
                return os.open("fifo", os.O_RDWR if role == "holder" else os.O_RDONLY)
            if "lock" in kind: return os.open("file", os.O_RDWR | os.O_CREAT)
            end = socket.socket(socket.AF_INET if kind == "tcp" else socket.AF_UNIX)
            if role == "waiter":
                end.connect(eval(open("address").read())); return end.detach()
            end.bind(("127.0.0.1", 0) if kind == "tcp" else "socket"); end.listen()
            with open("address", "w") as out: out.write(repr(end.getsockname()))
            print(); return end.accept()[0].detach()
        def hold(fd):
            if "lock" in kind: getattr(fcntl, kind)(fd, fcntl.LOCK_EX)
            print(); time.sleep(100)
        def need(fd):
            print()
            getattr(fcntl, kind)(fd, fcntl.LOCK_EX) if "lock" in kind else os.read(fd, 1)
        (hold if role == "holder" else need)(meet())
    """
    holder = start_python(lab, source, kind, "holder")
    waiter = start_python(lab, source, kind, "waiter")
    if kind in ("tcp", "unix"):
        holder.stdout.readline()
    all_asleep(holder.pid, 1), all_asleep(waiter.pid, 1)
    watch(lab, waiter.pid)
    text = " ".join(lab.tool("report", "stuck", lab.trace).stdout.split())
    assert "need (app.py:19)" in text and "hold (app.py:16)" in text
    finding = first_finding(lab)["text"]
    assert f"pid {holder.pid}" in finding and "hold (app.py:16)" in finding
    assert "need (app.py:19)" in finding and len(lab.report()["findings"]) == 1


def test_a_parent_that_waits_for_a_child_with_a_full_pipe(lab):
    job = start_python(
        lab,
        """
        import subprocess
        def export():
            child = subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE)
            print(child.pid); child.wait()
        export()
        """,
    )
    children = f"/proc/{job.pid}/task/{job.pid}/children"
    with open(children) as listing:
        child = int(listing.read())
    wait_until(lambda: os.readlink(f"/proc/{child}/exe").endswith("seq"), "exec")
    all_asleep(child, 1), all_asleep(job.pid, 1)
    watch(lab, job.pid)
    finding = first_finding(lab)
    assert finding["unit"] == "hang"
    assert "export (app.py:4)" in finding["text"] and "pipe" in finding["text"]


@pytest.mark.parametrize("wait", ["child.stdout.read()", "child.wait()"])
def test_the_thread_that_deals_with_a_child_is_taken_for_its_reader(lab, wait):
    job = start_python(
        lab,
        f"""
        import subprocess, threading, time
        def convert():
            child = subprocess.Popen("seq 1000000 >&2; true", shell=True, stdout=-1, stderr=-1)
            child.stderr.read(1); print(); {wait}
        threading.Thread(target=convert).start()
        while True: time.sleep(0.3)
        """,
    )
    all_asleep(job.pid, 2)
    watch(lab, job.pid, "1500ms")
    text = first_finding(lab)["text"]
    assert "deadlocked" in text and "convert (app.py:4)" in text


def test_a_join_that_never_ends_comes_before_idle_threads(lab):
    job = start_c(
        lab,
        """
        static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        static pthread_cond_t more = PTHREAD_COND_INITIALIZER;
        static void *serve(void *_) { pthread_mutex_lock(&lock); for (;;) pthread_cond_wait(&more, &lock); }
        static void *beat(void *_) { for (;;) usleep(50000); }
        int main(void) {
            pthread_t worker, heart;
            pthread_create(&heart, NULL, beat, NULL);
            pthread_create(&worker, NULL, serve, NULL);
            READY();
            return !pthread_join(worker, NULL);
        }
        """,
    )
    all_asleep(job.pid, 3)
    watch(lab, job.pid)
    finding = first_finding(lab)
    assert finding["function"] == "serve" and "waits in main" in finding["text"]


def test_a_program_that_was_replaced_on_disk_keeps_its_names(lab):
    job = deadlocked(lab)
    (lab.folder / "job").unlink()
    watch(lab, job.pid)
    lab.end_processes()
    assert "debit (job.c:" in first_finding(lab)["text"]


def test_another_user_s_process_is_refused_with_the_remedy(lab):
    lend_to(lab, NOBODY)
    job = start(lab, PYTHON, "-Suc", "import time; print(); time.sleep(100)")
    error = watch(lab, job.pid, user=NOBODY).stderr
    assert "belongs to user 0" in error and "as root" in error
    assert "without ptrace" in lab.report().lack("hidden")


@pytest.mark.parametrize("is_command", [False, True])
def test_findings_go_to_a_terminal_only(lab, is_command):
    how = ("-p", deadlocked(lab).pid, "--duration", "100ms")
    if is_command:
        how = need("sleep"), "0.2"
    words = [str(word) for word in (BUILD / "eeg-record", "-o", lab.trace, *how)]
    lab.run(
        *words[:3],
        need("dd"),
        "if=/dev/zero",
        "of=/dev/null",
        "count=999999",
        traced=False,
    )
    ours, theirs = pty.openpty()
    result = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=theirs, env=lab.environment(False)
    )
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert (result.returncode, result.stdout) == (0, b"")
    assert ("sleeping" if is_command else "deadlocked") in shown
    assert "--tables" not in shown
    assert (
        "--run 2" in shown and "dd (pid" not in shown and "separate runs" not in shown
    )
    assert not lab.run(*words, traced=False).stderr
