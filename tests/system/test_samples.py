# SPDX-License-Identifier: Apache-2.0
"""The library's own samples, and its account of the time between calls."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from faults import path_of
from harness import NOBODY, PYTHON, functions, lacking, need, need_root, wait_until

SHARES = """
    #define PART(name, ms) HELPER void name(void) { compute_for(ms); }
    PART(three_quarters, 450) PART(one_quarter, 150)
    HELPER void log_line(void) { CHECK(write(1, "", 0) == 0); }
    int main(void) { log_line(); three_quarters(); one_quarter(); log_line(); }
"""


def cpu_by_function(lab):
    """Of the path, inclusive. A loaded machine adds only time in other states."""
    ns = Counter()
    for cause in path_of(lab)["causes"]:
        if cause["state"] == "running" and cause["basis"] == "sample":
            ns.update(dict.fromkeys(functions(cause), cause["ns"]))
    return ns


@pytest.mark.parametrize("how", ["plain", "nobody", "recorded"])
def test_a_loop_that_makes_no_call_gets_its_share(lab, how):
    job = lab.compile(SHARES, "-fomit-frame-pointer")
    if how == "nobody":
        need_root()
        lab.share_library()
        os.chmod(lab.folder, 0o777)
    run = lab.record if how == "recorded" else lab.run
    run(job, user=NOBODY if how == "nobody" else None)
    ns = cpu_by_function(lab)
    assert 0.65 < ns["three_quarters"] / ns["main"] < 0.85
    assert ns["log_line"] < 0.05 * ns["main"]
    assert lab.report()["findings"][0]["function"] == "compute_for"
    assert not any(
        "stack_cut" in e
        for e in lab.dump().named("sample")
        if "compute_for" in functions(e)
    )


def test_without_samples_no_function_is_blamed(lab):
    lab.run(lab.compile(SHARES), EEG_DISABLE="samples")
    finding = lab.report()["findings"][0]
    assert "in code that EEG did not see" in finding["text"] and not finding["function"]
    assert not lab.dump().named("sample")


def test_threads_that_are_shorter_than_a_period_are_sampled(lab):
    job = lab.compile("""
        static void *brief(void *unused) { compute_for(1); return unused; }
        int main(void) {
            for (int i = 0; i < 300; i++) run_in_thread(brief, NULL);
            return system("grep -c ^ID: /proc/$PPID/timers");
        }
    """)
    assert lab.run(job).stdout == "1\n"
    assert sum("brief" in functions(e) for e in lab.dump().named("sample")) > 10


def test_runs_between_waits_are_named_by_the_samples_of_their_like(lab):
    job = lab.compile("""
        HELPER void crunch(void) { compute_for(1); }
        int main(void) { for (int i = 0; i < 400; i++) { crunch(); usleep(1); } }
    """)
    lab.run(job)
    assert cpu_by_function(lab)["crunch"] > 0.7 * path_of(lab)["states"]["running"]


def test_pythons_frames_lie_between_native_ones(lab):
    library = lab.compile(
        "void each(void (*visit)(void)) { visit(); compute_for(0); }",
        "-shared",
        "-fPIC",
        name="libeach.so",
    )
    (lab.folder / "job.py").write_text(f"""if 1:
        import ctypes, time
        def inner():
            end = time.thread_time() + 0.2
            while time.thread_time() < end:
                sum(i * i for i in range(2000))
        def visit():
            inner()
        def outer():
            ctypes.PyDLL("{library}").each(ctypes.CFUNCTYPE(None)(visit))
        outer()
    """)
    lab.run(PYTHON, "-S", "job.py")
    wanted = ["inner", "visit", "each", "outer", "<module>"]
    stacks = [
        [f for f in functions(e) if f in wanted] for e in lab.dump().named("sample")
    ]
    inside = [stack for stack in stacks if "inner" in stack]
    assert len(inside) > 10 and all(stack == wanted for stack in inside)
    assert lab.report()["findings"][0]["function"] == "inner"


def test_python_survives_samples_while_its_frames_come_and_go(lab):
    source = """
        import time
        def deep(n):
            return n and deep(n - 1) + len([x for x in "ab"])
        def steps():
            yield deep(3)
        end = time.thread_time() + 1
        while time.thread_time() < end:
            deep(400), list(steps()), exec(compile("(lambda: deep(2))()", "x" * 300, "exec"))
        print("done")
    """
    assert lab.python(source).stdout == "done\n"
    assert cpu_by_function(lab)["deep"] > 0


def test_a_wait_that_no_hook_sees_is_not_called_running(lab):
    job = lab.compile("""
        #include <sys/syscall.h>
        HELPER void parse(void) { CHECK(write(1, "", 0) == 0); }
        HELPER void save(void) { CHECK(write(1, "", 0) == 0); }
        int main(void) {
            parse();
            syscall(SYS_nanosleep, &(struct timespec){ 0, 700000000 }, 0);
            save();
        }
    """)
    lab.run(job)
    finding, path = lab.report()["findings"][0], path_of(lab)
    assert path["states"]["running"] < 0.1e9
    assert re.search(
        "in code that EEG did not see, between parse .* and save", finding["text"]
    )


def test_more_busy_threads_than_cpus(lab):
    job = lab.compile("""
        static void *crunch(void *unused) { compute_for(150); return unused; }
        int main(void) {
            pthread_t threads[5];
            for (int i = 0; i < 5; i++) pthread_create(&threads[i], NULL, crunch, NULL);
            for (int i = 0; i < 5; i++) pthread_join(threads[i], NULL);
        }
    """)
    lab.run(need("taskset"), "-c", min(os.sched_getaffinity(0)), job)
    finding = lab.report()["findings"][0]
    assert finding["state"] == "cpu" and re.search(
        "[2-5] threads were busy on 1 CPU", finding["text"]
    )


@pytest.fixture
def tenth_of_a_cpu():
    need_root()
    first, name = Path("/sys/fs/cgroup/cpu"), f"eeg-test-{os.getpid()}"
    group = (first if first.exists() else first.parent) / name
    try:
        group.mkdir()
        if first.exists():
            (group / "cpu.cfs_quota_us").write_text("10000")
        else:
            (group / "cpu.max").write_text("10000 100000")
    except OSError:
        pytest.skip("needs a cgroup with the CPU controller")
    yield group
    group.rmdir()


@pytest.mark.parametrize("recorded", [False, True])
def test_throttling_is_named_with_its_quota(tenth_of_a_cpu, lab, recorded):
    job = lab.compile("int main(void) { compute_for(120); }")
    script = f"echo $$ >{tenth_of_a_cpu}/cgroup.procs; exec {job}"
    (lab.record if recorded else lab.run)("sh", "-c", script)
    text = lab.report()["findings"][0]["text"]
    assert "throttled by its cgroup's CPU quota in compute_for" in text
    assert recorded or "0.1 CPUs" in text


def test_a_debugger_does_not_stop_at_samples(lab):
    job = lab.compile(SHARES)
    preload = f"set environment LD_PRELOAD {lab.library}"
    words = (
        "-batch",
        "-nx",
        "-ex",
        preload,
        "-ex",
        "break one_quarter",
        "-ex",
        "run",
        "-ex",
        "continue",
    )
    out = lab.run(need("gdb"), *words, job, traced=False, EEG_DIR=lab.trace).stdout
    assert "Breakpoint 1, one_quarter" in out and "exited normally" in out
    assert "SIG" not in out and lab.dump().named("sample")


@pytest.mark.slow
def test_gperftools_profiles_beside_it(lab):
    found = list(Path("/usr/lib").glob("*/libprofiler.so.0")) or lacking("gperftools")
    result = lab.run(
        lab.compile(SHARES),
        LD_PRELOAD=f"{lab.library}:{found[0]}",
        CPUPROFILE="profile",
    )
    assert int(re.search(r"interrupts\S* = (\d+)", result.stderr)[1]) > 20
    assert cpu_by_function(lab)["three_quarters"] > 0.3e9


SPINNERS = {
    "node": (
        "job.js",
        "let n = 0; for (let i = 0; i < 2e8; i++) n = (n + i) % 7; console.log(n)",
        ["node", "--perf-basic-prof"],
    ),
    "java": (
        "Job.java",
        "class Job { public static void main(String[] a) { long n = 0;"
        "for (int i = 0; i < 2e8; i++) n = (n + new int[i % 9].length) % 7; System.out.println(n); } }",
        ["java"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("runtime", SPINNERS)
def test_a_runtime_with_signals_of_its_own_is_sampled(lab, runtime):
    file, source, (program, *options) = SPINNERS[runtime]
    (lab.folder / file).write_text(source)
    plain = lab.run(need(program), file, traced=False)
    # Without the frames that the library reads itself, names come from the perf map.
    job = lab.start(need(program), *options, file, EEG_DISABLE="node")
    try:
        traced = lab.finish(job)
        stacks = [functions(event) for event in lab.dump().named("sample")]
    finally:
        Path(f"/tmp/perf-{job.pid}.map").unlink(missing_ok=True)
    assert (traced.stdout, traced.stderr) == (plain.stdout, plain.stderr)
    assert len(stacks) > 20
    assert runtime != "node" or any("job.js" in stack[0] for stack in stacks if stack)


@pytest.mark.slow
def test_go_with_cgo_runs_unsampled_and_says_so(lab):
    (lab.folder / "job.go").write_text("""package main
        // int twice(int n) { for (volatile int i = 0; i < 1000; i++); return 2 * n; }
        import "C"
        func main() { n := 0; for i := 0; i < 100000; i++ { n += int(C.twice(1)) }; println(n) }
    """)
    lab.run(
        need("go"),
        "build",
        "job.go",
        traced=False,
        GOCACHE=lab.folder / "cache",
        HOME=lab.folder,
    )
    assert lab.run("./job").stderr == "200000\n"
    assert "Go's runtime" in lab.report().lack("samples")


def test_the_live_summary_has_a_threads_hot_function(lab):
    lab.start(
        lab.compile(
            "HELPER void crunch(void) { compute_for(60000); } int main(void) { crunch(); }"
        )
    )

    def is_shown():
        words = "--once", "--json", "-d", "200ms", lab.trace
        threads = (
            json.loads(lab.tool("top", *words).stdout)["threads"] if lab.files() else []
        )
        return any("compute_for" in (thread.get("busy_in") or "") for thread in threads)

    wait_until(is_shown, "the hot function")
