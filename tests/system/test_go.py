# SPDX-License-Identifier: Apache-2.0
"""Programs whose calls only the kernel sees: Go, static, or attached to."""

import random
import re
import textwrap

import pytest
from described import Described, control
from harness import NOBODY, functions, need
from test_record import need_perf

pytestmark = pytest.mark.tools

SWITCHES, ATTACHED = 1 << 12, 1 << 15


class KernelView(Described):
    """As eeg-record writes it. `file:f` is a function of Python's own library."""

    def __init__(self, text, remarks):
        super().__init__(text)
        for process in self.processes.values():
            process.remarks |= SWITCHES | remarks

    def take(self, line):
        process = self.process_of(line.thread)
        for name in line.functions:
            file, _, function = name.rpartition(":")
            if file:
                strings = map(process.string, (function, f"/lib/python3/{file}.py"))
                fields = *strings, 1
                process.number(("frame", name), lambda n, f=fields: control(16, n, *f))
        super().take(line)

    def record(self, line, call, *fields, **more):
        if call != "owner":
            super().record(line, call, *fields, **more)

    def write(self, folder):
        super().write(folder)
        for file in folder.iterdir():
            file.write_bytes(b"\x89EEGkern" + file.read_bytes()[8:])


IDLE_MAIN = "shop 0-1000 blocked\nshop 1000 exit\n"
NO_CALLS = " EEG saw none of its calls, so it cannot tell who waited for "


def describe(lab, text, remarks=0):
    KernelView(text, remarks).write(lab.trace)


def first(lab, *options):
    return lab.section("summary", *options)["findings"][0]


def test_all_threads_count_when_the_main_one_is_idle(lab):
    describe(
        lab,
        IDLE_MAIN
        + """shop.a 0 blocked
        shop.a 0-200 sample in price@19/buy
        shop.a 200-800 sample in price@20/buy
        shop.b 0 blocked
        shop.b 0-200 sample in render@7/buy""",
    )
    (finding,) = lab.report()["findings"]
    assert finding.pop("text") == (
        "In 1.00 s, the threads of shop (pid 100) computed for 1.00 s, 80% of it in "
        "price (job.py:20), and 20% in render (job.py:7)." + NO_CALLS + "that."
    )
    assert finding == {
        **{"host": "host", "pid": 100, "tid": 101, "unit": "job", "ns": 800e6},
        **{"function": "price", "file": "job.py", "line": 20, "state": "running"},
        **{"evidence": "observed", "section": "functions"},
    }
    table = lab.section("functions")
    assert table["is_cpu_time"] and table["path_ns"] == 1e9
    own = {row["function"]: row["own_ns"] for row in table["functions"]}
    assert own == {"price": 800e6, "render": 200e6, "buy": 0}
    assert first(lab, "--from", "502ms")["ns"] == 300e6


@pytest.mark.parametrize(("remarks", "function"), [(0, "load"), (ATTACHED, "price")])
def test_a_path_that_samples_explain_leads_unless_it_ends_a_watch(
    lab, remarks, function
):
    describe(
        lab,
        """shop 0 blocked
        shop 0-400 sample in load
        shop.a 0 blocked
        shop.a 0-400 sample in price
        shop.b 0 blocked
        shop.b 0-400 sample in price
        shop 400 exit""",
        remarks,
    )
    findings = lab.report()["findings"]
    assert findings[0]["function"] == function and "after_ns" not in findings[0]
    assert findings[-1]["function"] == "price"


def test_a_little_computing_is_not_blamed(lab):
    describe(lab, IDLE_MAIN + "shop.a 0 blocked\nshop.a 0-40 sample in price")
    (finding,) = lab.report()["findings"]
    assert (finding["function"], finding["state"]) == ("", "unknown")
    assert "mostly blocked, and computed for only 40.0 ms." in finding["text"]


def test_time_in_the_kernel_goes_to_no_function(lab):
    describe(lab, "shop 0 blocked\nshop 0-8 sample in parse\nshop 1000 exit")
    finding = first(lab)
    assert (finding["function"], finding["state"]) == ("", "running")
    assert "1.00 s, 99% of it where no sample fell" in finding["text"]


def test_waiting_for_a_cpu_is_not_computing(lab):
    describe(
        lab,
        IDLE_MAIN
        + """shop.a 0-600 preempted
        shop.a 600-1000 sample in price""",
    )
    text = first(lab)["text"]
    assert "computed for 400 ms" in text and "also waited 600 ms for a CPU." in text


def waiting(call, stack):
    return IDLE_MAIN + "\n".join(
        f"shop.{name} 0-700 blocked\nshop.{name} 0-700 {call} in {stack}"
        for name in "ab"
    )


@pytest.mark.parametrize(
    ("call", "stack", "what", "state"),
    [
        ("pthread_mutex_lock m", "quote@15", "a lock", "lock"),
        ("sem_wait s", "quote@15", "a lock", "lock"),
        (
            "sem_wait s",
            "threading:wait/threading:acquire/quote@15",
            "a semaphore",
            "lock",
        ),
        ("flock prices", "quote@15", "a file lock", "lock"),
        ("fsync", "quote@15", "the disk", "disk"),
    ],
)
def test_a_wait_that_is_no_idleness_is_named(lab, call, stack, what, state):
    describe(lab, waiting(call, stack), ATTACHED)
    finding = first(lab)
    assert f"They waited 1.40 s for {what} in quote (job.py:15)." in finding["text"]
    assert (finding["function"], finding["line"]) == ("quote", 15)
    assert (finding["state"], finding["ns"]) == (state, 1.4e9)


@pytest.mark.parametrize(
    ("call", "stack"),
    [
        ("sem_wait s", "threading:wait/queue:get/serve@3"),
        ("sem_timedwait s ETIMEDOUT", "serve@3"),
        ("pthread_cond_wait c m", "serve@3"),
        ("nanosleep", "serve@3"),
        ("poll", "serve@3"),
    ],
)
def test_a_wait_that_may_be_idleness_is_called_so(lab, call, stack):
    describe(lab, waiting(call, stack), ATTACHED)
    text = first(lab)["text"]
    assert "Waits that may be idleness took 1.40 s in serve (job.py:3), at" in text
    assert "waited" not in text


def test_waits_follow_the_computing_and_count_to_the_end_of_the_watch(lab):
    describe(
        lab,
        """shop 0- poll in serve
        shop.a 0 blocked
        shop.a 0-1000 sample in price@20
        shop.b 200- pthread_mutex_lock m in quote@15""",
        ATTACHED,
    )
    text = first(lab)["text"]
    assert "price (job.py:20). They also waited 800 ms for a lock in quote" in text
    assert "serve" not in text


def test_a_deadlock_comes_before_the_threads_time(lab):
    view = KernelView(
        """shop 0 pthread_mutex_lock a in one
        shop.b 0 pthread_mutex_lock b in two
        shop 1- pthread_mutex_lock b in one
        shop.b 1- pthread_mutex_lock a in two
        shop.c 0 blocked
        shop.c 0-2000 sample in spin""",
        ATTACHED,
    )
    view.write(lab.trace)
    hang, rest, *_ = lab.report()["findings"]
    assert hang["unit"] == "hang" and rest["function"] == "spin"


def test_a_watched_parent_does_not_hide_its_busy_child(lab):
    text = IDLE_MAIN + "job 100 start shop\njob 100 blocked\njob 100-900 sample in add"
    view = KernelView(text, 0)
    view.processes["shop"].remarks |= ATTACHED
    view.write(lab.trace)
    assert first(lab)["function"] == "add"


GO_JOB = """
    package main
    import ("crypto/sha256"; "runtime"; "sync")
    func digest(data []byte) byte { return sha256.Sum256(data)[0] }
    //go:noinline
    func check[T any](data []byte) {
        for i := 0; i < 3000; i++ { data[0] = digest(data) }
    }
    func init() { runtime.LockOSThread() }
    func main() {
        var all sync.WaitGroup
        for i := 0; i < 16; i++ {
            all.Add(1)
            go func() { check[int](make([]byte, 4096)); all.Done() }()
        }
        all.Wait()
    }"""
STRIPPED = "-ldflags=-s -w"


@pytest.fixture(scope="module")
def go_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go")


def build_go(lab, cache, source, *flags):
    (lab.folder / "job.go").write_text(textwrap.dedent(source))
    words = need("go"), "build", *flags, "job.go"
    lab.run(*words, traced=False, GOCACHE=cache, GOPATH=cache, HOME=cache)
    return lab.folder / "job"


def named(lab):
    """By the first finding that has a function. Under load, another may be about CPUs."""
    return next(each for each in lab.report()["findings"] if each["function"])


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("user", "flags"),
    [
        (None, []),
        (NOBODY, [STRIPPED]),
        slow(None, [STRIPPED, "-trimpath", "-buildmode=pie"]),
        slow(NOBODY, [STRIPPED + " -linkmode=external", "-buildmode=pie"]),
    ],
)
def test_a_go_job_is_blamed_on_its_own_function(lab, go_cache, user, flags):
    need_perf(lab, user)
    lab.record(build_go(lab, go_cache, GO_JOB, *flags), user=user)
    finding = named(lab)
    assert (finding["function"], finding["line"]) == ("main.digest", 4)
    assert finding["file"].endswith("job.go")
    samples = [e for e in lab.dump().named("sample") if "main.digest" in functions(e)]
    assert {frame["kind"] for e in samples for frame in e["stack"]} == {"go"}
    whole = [e for e in samples if functions(e)[-1] == "runtime.goexit"]
    assert len(whole) == len(samples)
    assert {tuple(functions(e)[-4:-1]) for e in whole} == {
        ("main.digest", "main.check[...]", "main.main.func1")
    }


def test_gos_collector_is_one_cause(lab, go_cache):
    need_perf(lab)
    source = """
        package main
        import "runtime"
        type node struct { next *node }
        var list *node
        func main() {
            for i := 0; i < 500000; i++ { list = &node{list} }
            for i := 0; i < 40; i++ { runtime.GC() }
        }"""
    lab.record(build_go(lab, go_cache, source))
    texts = [finding["text"] for finding in lab.report()["findings"]]
    assert any("collecting garbage" in text for text in texts), texts


@pytest.mark.slow
def test_a_module_is_not_the_programs_own_code(lab, go_cache):
    need_perf(lab)
    for path, text in {
        "go.mod": "module shop\ngo 1.18\nrequire go.test/sums v1.0.0\n"
        "replace go.test/sums => ./sums",
        "sums/go.mod": "module go.test/sums",
        "sums/sums.go": "package sums\nfunc Add(n int) (s int) {\n"
        "for i := 0; i < n; i++ { s = s*31 + i }; return }",
        "price/price.go": 'package price\nimport "go.test/sums"\n'
        "func Basket() int { return sums.Add(300000000) }",
    }.items():
        (lab.folder / path).parent.mkdir(exist_ok=True)
        (lab.folder / path).write_text(text)
    source = (
        'package main\nimport "shop/price"\nfunc main() { println(price.Basket()) }'
    )
    lab.record(build_go(lab, go_cache, source, "-trimpath", STRIPPED))
    assert named(lab)["function"] == "shop/price.Basket"


@pytest.mark.slow
def test_c_under_go_keeps_its_name(lab, go_cache):
    need_perf(lab)
    source = """
        package main
        // static void crunch(void) { for (volatile long i = 0; i < 200000000; i++); }
        import "C"
        import "runtime"
        func init() { runtime.LockOSThread() }
        func main() {
            done := make(chan bool)
            go func() { C.crunch(); done <- true }()
            <-done
        }"""
    lab.record(build_go(lab, go_cache, source))
    assert named(lab)["function"] == "crunch"


def test_a_damaged_table_of_go_functions_is_survived(lab, go_cache):
    need_perf(lab)
    program = build_go(lab, go_cache, GO_JOB, STRIPPED)
    lab.record(program)
    sound = program.read_bytes()
    start = re.search(rb"[\xf0\xf1]\xff\xff\xff\0\0.\x08", sound, re.S).start()
    copy = lab.folder / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    for seed in range(12):
        chance, damaged = random.Random(seed), bytearray(sound)
        reach, count = (72, 2) if seed % 2 else (len(sound) - start, 50000)
        for _ in range(count):
            damaged[start + chance.randrange(8, reach)] = chance.randrange(256)
        copy.write_bytes(damaged)
        lab.tool("report", "--sysroot=root", lab.trace)


STATIC_JOB = """
    static char from[1 << 20], to[1 << 20];
    static __attribute__((noinline)) void *copy_all(void *unused)
    {
        for (size_t i = 0; i < 3000; i++) {
            memcpy(to, from, sizeof(to) - i);
            __asm__ volatile("" : : "r"(from), "r"(to) : "memory");
        }
        return unused;
    }
    int main(int count, char **words)
    {
        pthread_t threads[2];

        if (count == 1)
            return !!copy_all(NULL);
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, copy_all, NULL);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }"""


@pytest.mark.parametrize(
    ("user", "lines", "arguments"),
    [(None, "-g", ["threads"]), (NOBODY, "-g0", ["threads"]), (None, "-g0", [])],
)
def test_a_static_programs_libc_is_not_its_own_code(lab, user, lines, arguments):
    need_perf(lab, user)
    program = lab.compile(STATIC_JOB, "-static", "-pthread", lines)
    lab.record(program, *arguments, user=user)
    assert named(lab)["function"] == "copy_all"


def test_a_static_programs_long_waits_have_their_stacks(lab):
    need_perf(lab)
    source = """
        __attribute__((noinline)) static void back_off(void) { CHECK(!usleep(200000)); }
        int main(void) { for (int i = 0; i < 4; i++) back_off(); }"""
    lab.record(lab.compile(source, "-static"))
    assert first(lab)["function"] == "back_off"
