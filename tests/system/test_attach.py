# SPDX-License-Identifier: Apache-2.0
"""eeg-record --attach: the library in a process that is running already."""

import errno
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import (
    NOBODY,
    PROGRAMS,
    PYTHON,
    free_port,
    functions,
    need,
    need_root,
    redis_server,
    wait_for_port,
    wait_until,
)
from running import (
    READY,
    all_asleep,
    attach,
    first_finding,
    forget,
    lend_to,
    maps_of,
    recorder,
    start,
    start_c,
    start_python,
    status_of,
)

# It says whether its call still leads to a hook, whenever it is asked.
TICKER = """
    static volatile sig_atomic_t asked;
    static void ask(int number) { asked = number; }
    HELPER void tick(void) { usleep(2000); }
    int main(void) {
        signal(SIGUSR1, ask); signal(SIGTERM, ask);
        READY();
        for (Dl_info info; asked != SIGTERM; tick()) {
            if (!asked) continue;
            asked = 0; tick();
            dladdr(usleep, &info);
            dprintf(1, "%s\\n", strstr(info.dli_fname, "libc") ? "libc" : "hook");
        }
    }
"""
FILTER = """
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    __attribute__((constructor)) static void confine(void) {
        struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FORBIDDEN, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
        CHECK(!prctl(PR_SET_SECCOMP, 2, &(struct sock_fprog){ 4, code }));
    }
"""


def where_calls_go(job):
    job.send_signal(signal.SIGUSR1)
    return job.stdout.readline().strip()


def ticks(lab):
    return [e for e in lab.dump().named("usleep") if functions(e)[0] == "tick"]


def end_well(lab, job):
    job.terminate()
    assert not lab.finish(job).stderr


def wait_for_library(job):
    wait_until(lambda: where_calls_go(job) == "hook", "the attachment")


@pytest.mark.tools
@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
def test_calls_are_recorded_for_that_time_and_again(lab, flags):
    job = start_c(lab, TICKER, flags)
    for _ in range(2):
        assert not attach(lab, job.pid).stderr
        wait_until(lambda: where_calls_go(job) == "libc", "the hooks to go")
        wait_until(lambda: ".eeg" not in maps_of(job.pid), "the file to be let go")
        report = lab.report()
        assert len(ticks(lab)) > 3 and len(report["processes"]) == 1
        assert report["findings"][0]["function"] == "tick"
        assert {lack["kind"] for lack in report["lacks"]} == {"attached", "running"}
        forget(lab)
    end_well(lab, job)


def test_two_attachments_to_one_folder_are_two_runs(lab):
    job = start_c(lab, TICKER)
    attach(lab, job.pid, "100ms")
    attach(lab, job.pid, "100ms")
    for run in 1, 2:
        report = lab.report("--run", run, lab.trace)
        assert len(report["processes"]) == 1 and report.counts["usleep"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_hooks_go_however_eeg_record_ends(lab, how):
    job = start_c(lab, TICKER)
    first = lab.start(*recorder(lab, "--attach", job.pid, None), traced=False)
    wait_for_library(job)
    wait_until(lambda: lab.files() and len(ticks(lab)) > 3, "some calls")
    first.send_signal(how)
    lab.finish(first, status=0 if how == signal.SIGINT else -how)
    wait_until(lambda: where_calls_go(job) == "libc", "the library to let go")
    assert not lab.report().lack("stopped")
    forget(lab)
    assert not attach(lab, job.pid, "100ms").stderr and ticks(lab)
    end_well(lab, job)


def test_a_second_eeg_record_is_told_of_the_first(lab):
    job = start_c(lab, TICKER)
    lab.start(*recorder(lab, "--attach", job.pid, None), traced=False)
    wait_for_library(job)
    assert "another eeg-record" in attach(lab, job.pid, "50ms").stderr
    assert where_calls_go(job) == "hook"


def test_a_wait_that_outlasts_the_attachment_ends_with_the_trace(lab):
    job = start_python(
        lab,
        """
        import os, signal, time
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.mkdir("trace"); print()
        while not any(name.endswith("-0.eeg") for name in os.listdir("trace")):
            time.sleep(0.01)
        time.sleep(0.05)
        signal.sigwait([signal.SIGUSR1]); print(); time.sleep(100)
        """,
    )
    attach(lab, job.pid, "1s")
    before = lab.dump().named("sigwait")
    time.sleep(0.1)
    job.send_signal(signal.SIGUSR1)
    job.stdout.readline()
    (after,) = lab.dump().named("sigwait")
    assert after["unfinished"] and abs(after["dur"] - before[0]["dur"]) < 1e6


def test_blocked_calls_go_on_as_if_nothing_had_happened(lab):
    limit, size = 3000, 4 << 20
    job = start(lab, PROGRAMS / "blocked", limit)
    began = time.monotonic()
    time.sleep(1)
    waited = (time.monotonic() - began) * 1000
    for _ in range(2):
        attach(lab, job.pid, "100ms")
    rows = [line.split() for line in lab.finish(job, limit=30).stdout.splitlines()]
    timed_out, again = (-1, errno.ETIMEDOUT), (-1, errno.EAGAIN)
    assert {name: (int(result), int(error)) for name, result, error, _ in rows} == {
        **dict.fromkeys(("epoll", "nanosleep", "poll", "select"), (0, 0)),
        **dict.fromkeys(("write", "writev", "sendmsg"), (size, 0)),
        **dict.fromkeys(("sigtimedwait", "timed_socket"), again),
        "semaphore": timed_out,
        "pause": (-1, errno.EINTR),
        "waitall": (200, 0),
    }
    # One that began anew would be late by all the time that it had waited.
    assert all(limit - 1 <= int(row[3]) < limit + waited for row in rows), rows
    # A socket's time-out cannot be resumed, so that thread is left alone.
    names = {file.read_bytes()[448:464].split(b"\0")[0] for file in library_files(lab)}
    assert names >= {row[0].encode() for row in rows} - {b"timed_socket"}


def library_files(lab):
    return [file for file in lab.files() if "kernel" not in file.name]


STUCK = {
    "loader": """
        #include <link.h>
        static int stay(struct dl_phdr_info *info, size_t size, void *data) {
            READY(); return read(0, data, 1), 1;
        }
        static void *block(void *x) { dl_iterate_phdr(stay, &x); return x; }
    """,
    "malloc": """
        #include <malloc.h>
        static ssize_t stay(void *x, const char *text, size_t size) {
            static int lines;
            if (!lines++) { READY(); read(0, &x, 1); }
            return size;
        }
        /* It prints with the arena's lock held. */
        static void *block(void *x) {
            FILE *real = stderr;
            stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = stay });
            setbuf(stderr, NULL); malloc_stats(); stderr = real;
            return x;
        }
    """,
}


@pytest.mark.parametrize("place", STUCK)
def test_a_process_that_is_stuck_inside_libc_is_left_running(lab, place):
    source = f"""#include <malloc.h>
        {STUCK[place]}
        int main(void) {{
            pthread_t thread;
            mallopt(M_ARENA_MAX, 1);
            pthread_create(&thread, NULL, block, NULL);
            do usleep(1000); while (pthread_tryjoin_np(thread, NULL));
            puts(malloc(100000) && dlopen("libm.so.6", RTLD_NOW) ? "fine" : "");
        }}
    """
    out, into = os.pipe()
    job = start(lab, lab.compile(READY + source, "-w"), stdin=out)
    error = attach(lab, job.pid, "100ms").stderr
    assert "cannot attach" in error and f"inside {place}" in error.replace("the ", "")
    assert any("stay" in functions(event) for event in lab.dump().named("read"))
    os.write(into, b"x")
    assert lab.finish(job, limit=30).stdout == "fine\n"
    os.close(out), os.close(into)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("-static", "-w"), "linked statically"),
        (("-DFORBIDDEN=SYS_memfd_create",), "seccomp filter forbids"),
        (("-DFORBIDDEN=SYS_ftruncate",), "seccomp filter forbids"),
        (("-DFORBIDDEN=SYS_reboot",), None),
    ],
)
def test_what_cannot_be_attached_to_is_watched(lab, flags, cause):
    source = """
        HELPER void crunch(void) { for (volatile int i = 0; i < 1000000; i++); }
        static void end(int number) { _exit(0); }
        int main(void) { signal(SIGTERM, end); READY(); for (;;) crunch(); }
    """
    job = start_c(lab, FILTER * ("-w" not in flags) + source, *flags)
    error = attach(lab, job.pid, "500ms").stderr
    assert cause in error and "from outside" in error if cause else not error
    assert first_finding(lab)["function"] == "crunch"
    assert bool(library_files(lab)) == (not cause)
    end_well(lab, job)


def test_musl_is_named(lab):
    source = '#include <unistd.h>\nint main() { write(1, "\\n", 1); pause(); }'
    (lab.folder / "job.c").write_text(source)
    lab.run(need("musl-gcc"), "job.c", "-o", "job", traced=False)
    error = attach(lab, start(lab, "./job").pid, "50ms").stderr
    assert "musl" in error and "glibc" in error
    assert lab.dump().named("pause")


def test_ptrace_s_refusals_name_their_cause(lab):
    lend_to(lab, NOBODY)
    job = start_c(lab, TICKER)
    assert "belongs to user 0" in attach(lab, job.pid, "50ms", user=NOBODY).stderr
    forget(lab)
    tracer = lab.start(need("strace"), "-o/dev/null", "-p", job.pid, traced=False)
    wait_until(lambda: status_of(job.pid, "TracerPid"), "strace")
    assert f"process {tracer.pid} is tracing" in attach(lab, job.pid, "50ms").stderr


def test_a_process_with_a_shadow_stack_is_left_alone(lab):
    """Its status is a double, since few machines have CET."""
    job = start_c(lab, TICKER)
    status = f"/proc/{job.pid}/status"
    with open(status) as real:
        (lab.folder / "status").write_text(
            real.read() + "x86_Thread_features:\tshstk wrss\n"
        )
    script = f'sed -i /features:.$/d status; mount --bind status {status} && exec "$@"'
    words = recorder(lab, "--attach", job.pid, "50ms")
    error = lab.run(
        "unshare", "-m", "sh", "-c", script, "sh", *words, traced=False
    ).stderr
    assert "shadow stack" in error and "eeg" not in str(maps_of(job.pid)).replace(
        str(lab.folder), ""
    )


def test_a_preloaded_process_is_left_alone(lab):
    need_root()
    job = lab.start(PYTHON, "-Suc", "import time; print(); time.sleep(100)")
    job.stdout.readline()
    assert "started with the library" in attach(lab, job.pid, "50ms").stderr


FAMILY = """
    import os, subprocess, sys, time
    def present():
        while True: time.sleep(0.01)
    def forked(): time.sleep(0.01); os._exit(0)
    def executed():
        for _ in range(60): time.sleep(0.01)
    if sys.argv[1:]: sys.exit(executed())
    if not os.fork(): present()
    print()
    while True:
        os.waitpid(os.fork() or forked(), 0)
        subprocess.run([sys.executable, "-S", "app.py", "again"], check=True)
"""


@pytest.mark.parametrize("options", [(), ("--no-children",)])
def test_children_present_and_future(lab, options):
    job = start_python(lab, FAMILY)
    assert not attach(lab, job.pid, "2s", *options).stderr
    sleeps = lab.dump().named("clock_nanosleep")
    callers = {functions(e)[0] for e in sleeps if e["stack"] and "unfinished" not in e}
    pids = {file.name.split("-")[0] for file in library_files(lab)}
    if options:
        assert pids == {str(job.pid)}
    else:
        assert callers >= {"present", "forked", "executed"} and len(pids) > 3
    assert job.poll() is None


def test_a_thread_that_makes_no_call_is_sampled_with_its_script(lab):
    job = start_python(
        lab,
        """
        def spin():
            print()
            while True: pass
        spin()
        """,
    )
    attach(lab, job.pid, "500ms")
    finding = first_finding(lab)
    assert (finding["function"], finding["line"]) == ("spin", 3)


def test_a_library_that_is_loaded_later_is_hooked(lab):
    lab.compile("void nap(void) { usleep(1000); }", "-shared", "-fPIC", name="late")
    source = """
        int main(void) {
            READY();
            for (;;) {
                void *plugin = dlopen("./late", RTLD_LAZY);
                ((void (*)(void))dlsym(plugin, "nap"))();
                dlclose(plugin); usleep(1000);
            }
        }
    """
    attach(lab, start_c(lab, source).pid)
    assert sum(functions(e)[0] == "nap" for e in lab.dump().named("usleep")) > 3


@pytest.mark.parametrize("address", ["tcp", "unix"])
def test_requests_on_a_connection_that_was_open_are_found(lab, address):
    need_root()
    port = free_port()
    words = "--unixsocket", "socket", "--enable-debug-command", "yes"
    server = lab.start(*redis_server(port), *words, traced=False)
    wait_for_port(port)
    where = ("-p", port) if address == "tcp" else ("-s", "socket")
    load = "-r", -1, "-i", 0.005, "debug", "sleep", 0.02
    start(lab, need("stdbuf"), "-oL", need("redis-cli"), *where, *load)
    assert not attach(lab, server.pid, "1s").stderr
    finding = first_finding(lab)
    assert (finding["unit"], finding["state"]) == ("request", "sleep")
    assert finding["function"] == "debugCommand"


def test_another_user_s_process_needs_no_way_into_the_folder(lab):
    need_root()
    job = start(lab, compile_ticker(lab), user=NOBODY)
    lab.trace = lab.folder / "private/trace"
    lab.trace.parent.mkdir(mode=0o700)
    before = set(Path("/tmp").glob(".eeg-*"))
    assert not attach(lab, job.pid).stderr and len(ticks(lab)) > 3
    assert set(Path("/tmp").glob(".eeg-*")) <= before
    wait_until(lambda: where_calls_go(job) == "libc", "the library to let go")
    end_well(lab, job)


def compile_ticker(lab, *flags):
    return lab.compile(READY + TICKER, *flags)


@pytest.mark.tools
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_container_has_nothing_of_ours_and_appears_once(lab, build_id):
    need_root()
    root = lab.folder / "image"
    program = compile_ticker(lab, f"-Wl,--build-id={build_id}")
    words = lab.run("ldd", program, traced=False).stdout.split()
    for path in (word for word in words if word.startswith("/")):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    for name in "proc", "tmp", "usr/bin":
        (root / name).mkdir(parents=True, exist_ok=True)
    # The host has another program by that name.
    shutil.move(program, root / "usr/bin/env")
    confined = "--mount", "--net", "--uts", "--pid", "--kill-child", "--mount-proc"
    outer = start(lab, need("unshare"), *confined, "--root", root, "/usr/bin/env")
    pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    assert not attach(lab, pid).stderr
    assert not list((root / "tmp").iterdir())
    lab.end_processes()
    shutil.rmtree(root)
    report = lab.report()
    (process,) = report["processes"]
    assert (process["pid"], len(report["hosts"])) == (1, 1)
    assert report["findings"][0]["function"] == "tick"
    assert "main" in functions(ticks(lab)[-1])
    assert {event["tid"] for event in lab.dump().events} == {1}


def test_a_stopped_process_stays_stopped(lab):
    job = start_c(lab, TICKER)
    all_asleep(job.pid, 1)
    job.send_signal(signal.SIGSTOP)
    status = Path(f"/proc/{job.pid}/status")
    wait_until(lambda: "stopped" in status.read_text(), "it to stop")
    assert "SIGCONT" in attach(lab, job.pid, "50ms").stderr
    assert "stopped" in status.read_text()
    job.send_signal(signal.SIGCONT)
    end_well(lab, job)


def start_churning(lab, mode, allocator=None):
    """As an ordinary user, since closing root's tracepoints takes long."""
    lend_to(lab, NOBODY)
    for name in "churning", "libchurning.so":
        shutil.copy(PROGRAMS / name, lab.folder)
    return start(lab, "./churning", mode, user=NOBODY, LD_PRELOAD=allocator)


def assert_unharmed(lab, job):
    job.terminate()
    result = lab.finish(job, limit=30)
    assert (result.stdout, result.stderr) == ("unharmed\n", "")


@pytest.mark.parametrize(
    ("mode", "allocator", "count"),
    [
        ("alone", None, 25),
        pytest.param("alone", None, 500, marks=pytest.mark.slow),
        pytest.param("threads", None, 500, marks=pytest.mark.slow),
        pytest.param("threads", "libjemalloc.so.2", 50, marks=pytest.mark.slow),
    ],
)
def test_attaching_over_and_over_does_no_harm(lab, mode, allocator, count):
    job, dice, sizes = start_churning(lab, mode, allocator), random.Random(1), []
    for _ in range(count):
        duration = f"{dice.randint(1, 25)}ms"
        assert not attach(lab, job.pid, duration, user=NOBODY).stderr
        assert any(file.name.startswith(f"{job.pid}-") for file in library_files(lab))
        # A child that was forked at the last moment may only now be making its file.
        shutil.rmtree(lab.trace, ignore_errors=True)
        sizes.append((status_of(job.pid, "VmSize"), status_of(job.pid, "RssAnon")))
    # A leak of a page each time would show in the long runs.
    early, late = sizes[count // 5 : 2 * count // 5], sizes[-count // 5 :]
    for column in 0, 1:
        grown = min(row[column] for row in late) - max(row[column] for row in early)
        assert allocator or grown < 1024, sizes
    assert_unharmed(lab, job)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["alone", "threads"])
def test_eeg_record_may_be_killed_while_it_holds_the_thread(lab, mode):
    dice = random.Random(2)
    for _ in range(25):
        job = start_churning(lab, mode)
        words = recorder(lab, "--attach", job.pid, None, NOBODY)
        victim = lab.start(*words, traced=False, user=NOBODY)
        wait_until_traced(job.pid)
        time.sleep(dice.random() / 500)
        victim.kill()
        lab.finish(victim, status=None)
        time.sleep(0.05)
        assert_unharmed(lab, job)
        shutil.rmtree(lab.trace, ignore_errors=True)


def wait_until_traced(pid):
    deadline = time.monotonic() + 60
    while not status_of(pid, "TracerPid") and "memfd" not in maps_of(pid):
        assert time.monotonic() < deadline
