# SPDX-License-Identifier: Apache-2.0
"""EEG_PROBE: functions that no PLT leads to."""

import re
import signal
from collections import Counter

import pytest
from harness import (
    BUILD,
    PROGRAMS,
    ROOT,
    encloses,
    free_port,
    functions,
    need,
    redis_server,
    wait_for_port,
)

REDIS_FUNCTIONS = (
    "processCommand call setCommand getCommand setGenericCommand getGenericCommand"
    " lookupKey lookupKeyWrite dbAdd setKey addReplyBulk acceptTcpHandler"
).split()


def spans_of(lab):
    return [event for event in lab.dump().events if event["kind"] == "span"]


def counts_of(lab):
    return Counter({span["name"]: span["count"] for span in lab.report()["spans"]})


def play(lab, scene, **settings):
    return lab.run(PROGRAMS / "probed", scene, **{"EEG_PROBE": "f_*", **settings})


@pytest.mark.tools
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_spans_nest_and_stacks_pass_through_them(lab, clock):
    play(lab, "nesting", EEG_CLOCK=clock)
    spans, sleep = spans_of(lab), lab.dump().named("usleep")[0]
    assert [span["name"] for span in spans] == ["f_recurse"] * 4 + ["f_tail", "f_leaf"]
    assert all(map(encloses, spans, [*spans[1:], sleep]))
    assert functions(sleep)[:7] == ["f_leaf", *["f_recurse"] * 4, "nesting", "main"]
    assert functions(spans[1])[:3] == ["f_recurse", "nesting", "main"]
    assert not any({"stack_cut", "unfinished", "unwound"} & set(span) for span in spans)


def test_calls_past_the_depth_limit_are_counted(lab):
    play(lab, "depth")
    assert counts_of(lab).total() + lab.report()["lost_events"] == 5003
    assert "over 4096 were open" in lab.report().lack("unhooked")


@pytest.mark.tools
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_arguments_and_results_of_every_kind_pass(lab, clock):
    play(lab, "arguments", EEG_CLOCK=clock)
    names = "f_many", "f_extended", "f_vector", "f_variadic"
    assert counts_of(lab) == dict.fromkeys(names, 20_000)


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_instructions_are_moved_or_the_function_is_refused(lab, clock):
    play(lab, "instructions", EEG_CLOCK=clock)
    once = "f_relative", "f_call", "f_indirect", "f_short_jump"
    assert counts_of(lab) == {
        **dict.fromkeys(once, 1),
        "f_branch": 2,
        "f_tiny": 20_001,
        "f_leaf": 3,
    }
    callers = [functions(sleep)[2:4] for sleep in lab.dump().named("usleep")[:2]]
    assert callers == [["f_call", "instructions"], ["f_indirect", "instructions"]]
    lacks = [lack["text"] for lack in lab.report()["lacks"]]
    for name, reason in {
        "f_loops": "loops back",
        "f_entered": "jumps into",
        "f_shared": "jumps into",
        "f_far_shared": "jumps into",
        "f_switch": "jumps into",
        "f_early_call": "would return into the patch",
        "f_crowded": "too short",
        "f_counted": "cannot be moved",
    }.items():
        assert any(name in text and reason in text for text in lacks), name


@pytest.mark.tools
def test_longjmp_ends_the_spans_that_it_leaves(lab):
    play(lab, "jumps")
    spans, sleeps = spans_of(lab), lab.dump().named("usleep")
    ends = [(span["name"], span.get("unwound")) for span in spans]
    assert ends == [("f_set", None), *[("f_jump", True)] * 3] * 3
    assert encloses(spans[0], sleeps[0]) and not encloses(spans[1], sleeps[0])


@pytest.mark.tools
def test_exceptions_cancellation_and_backtrace_pass(lab):
    lab.run(PROGRAMS / "probed_exceptions", EEG_PROBE="shop::Till::open,shop::[a-z]*")
    spans, sleep = spans_of(lab), lab.dump().named("usleep")[0]
    assert Counter((span["name"], span.get("unwound")) for span in spans) == {
        ("shop::survive(int)", None): 100,
        ("shop::relay(int)", True): 100,
        ("shop::Till<int, 5>::open(int)", True): 300,
        ("shop::block(void*)", None): 1,
        ("shop::sees_main()", None): 1,
    }
    assert encloses(spans[0], sleep) and not encloses(spans[1], sleep)


def test_coroutines_may_change_stacks_and_threads(lab):
    play(lab, "coroutines")
    assert counts_of(lab) == {"f_resume": 4, "f_coroutine": 1, "f_yield": 3}
    assert not any("unwound" in span for span in spans_of(lab))


def test_signal_handlers_may_be_probed_and_interrupt_probes(lab):
    calls = int(play(lab, "signals").stdout)
    assert counts_of(lab).total() + lab.report()["lost_events"] == calls


def test_children_and_threads_are_probed(lab):
    play(lab, "offspring")
    spans = spans_of(lab)
    assert counts_of(lab) == {"f_fork": 1, "f_leaf": 3, "f_thread": 2}
    assert len({span["pid"] for span in spans}) == 2
    assert not any("unfinished" in span for span in spans)


def test_libraries_are_probed_at_each_load(lab):
    play(lab, "plugins")
    assert counts_of(lab) == dict.fromkeys(["f_in_plugin", "f_hidden", "f_look_up"], 2)


@pytest.mark.tools
def test_a_span_in_flight_lasts_to_the_end(lab):
    play(lab, "f_hang", status=-signal.SIGKILL)
    hang, leaf = spans_of(lab)
    assert hang["unfinished"] and hang["dur"] > 20e6 and encloses(hang, leaf)


@pytest.mark.tools
def test_what_cannot_be_probed_is_reported(lab):
    patterns = "f_leaf@probed, f_tail@libz,no_such*,_start,strlen@libc,dlopen,vfork"
    result = lab.run(
        "sh", "-c", '"$0" nesting; :', PROGRAMS / "probed", EEG_PROBE=patterns
    )
    report = lab.report()
    assert counts_of(lab) == {"f_leaf": 1} and not result.stderr
    unmatched = re.search("for (.*):", report.lack("probe_unmatched"))[1]
    assert set(unmatched.split(", ")) == {"f_tail@libz", "no_such*"}
    for name, reason in {
        "_start": "not entered by a call",
        "strlen": "IFUNC",
        "dlopen": "according to its caller",
        "vfork": "does not return as functions do",
    }.items():
        assert re.search(f"refused {name}: [^:]*{reason}", report.lack("probe_refused"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "hazard", sorted(file.stem for file in (ROOT / "tests/hazards").glob("[!.]*.c*"))
)
def test_hazards_pass_with_their_own_functions_probed(lab, hazard):
    program = BUILD / "tests/hazards" / hazard
    lab.trace.mkdir()
    untraced = lab.run(program, traced=False, status=None)
    patterns = f"*@{hazard},*@lib{hazard}"
    # Its other functions run on 1 KiB of stack, which is less than a probe takes.
    if hazard == "sampled_on_small_stacks":
        patterns = "main,in_coroutine,with_stale_stack,keep_data_there,show_stack"
    probed = lab.run(program, EEG_PROBE=patterns, status=untraced.returncode)
    assert probed.stdout == untraced.stdout


@pytest.mark.slow
def test_every_function_of_libc_and_python_can_be_probed(lab):
    script = """
        import json, subprocess, threading
        thread = threading.Thread(target=lambda: print(json.dumps([1.5]), flush=True))
        thread.start()
        thread.join()
        subprocess.run(["echo", "child"])
    """
    assert lab.python(script, EEG_PROBE="*").stdout == "[1.5]\nchild\n"
    counts = counts_of(lab)
    assert counts["malloc"] > 100 and counts["_PyEval_EvalFrameDefault"] > 100


def test_nothing_is_patched_under_a_shadow_stack(lab):
    """gdb stands in for CET, which few machines have."""
    commands = (
        f"set exec-wrapper env LD_PRELOAD={lab.library} EEG_DIR={lab.trace} EEG_PROBE=f_*",
        *("set breakpoint pending on", "handle all nostop noprint pass"),
        *("break eeg_arch_has_shadow_stack", "run", "return (_Bool) 1", "continue"),
    )
    words = [word for command in commands for word in ("-ex", command)]
    job = PROGRAMS / "probed", "jumps"
    output = lab.run(need("gdb"), "-nx", "-batch", *words, "--args", *job, traced=False)
    assert "exited normally" in output.stdout
    assert "shadow stack" in lab.report().lack("probe_refused") and not spans_of(lab)


def under_gdb(names, *command):
    steps = [
        "set startup-with-shell off",
        "handle all nostop noprint",
        "tbreak __libc_start_main",
        "run",
    ]
    for name in names:
        steps += [f"break *{name}", "ignore $bpnum 100000000"]
    steps += ["continue", "info breakpoints"]
    options = [word for step in steps for word in ("-ex", step)]
    return (
        need("gdb"),
        "-batch",
        "-nx",
        "-iex",
        "set breakpoint pending on",
        *options,
        "--args",
        *command,
    )


def gdb_counts(names, output):
    hits = re.findall(
        r"^(\d+) +breakpoint .*\n\tbreakpoint already hit (\d+)", output, re.M
    )
    return Counter({names[int(number) - 2]: int(count) for number, count in hits})


@pytest.mark.slow
def test_all_of_zlib_under_pigz_counts_as_gdb_does(lab):
    pigz = need("pigz")
    zlib = re.search(
        r"libz\.so\S* => (\S+)", lab.run("ldd", pigz, traced=False).stdout
    )[1]
    symbols = lab.run("nm", "-D", "--defined-only", zlib, traced=False).stdout
    names = re.findall(r" T (\w+)", symbols)
    data = "".join(f"{i * i % 9973} " for i in range(1_000_000))
    (lab.folder / "data").write_text(data)
    script = '"$0" -p "$1" -c data | md5sum; "$0" -p "$1" -c data | "$0" -d | md5sum'
    for threads in 4, 1:
        command = "sh", "-c", script, pigz, threads
        probed = lab.run(*command, EEG_PROBE="*@libz", EEG_DIR=lab.folder / "other")
        assert probed.stdout == lab.run(*command, traced=False).stdout
    command = pigz, "-p", 1, "-kf", "data"
    lab.run(*command, EEG_PROBE=",".join(names))
    expected = gdb_counts(
        names, lab.run(*under_gdb(names, *command), traced=False).stdout
    )
    assert counts_of(lab) == expected and len(names) > 80 and expected["deflate"] > 10
    assert not lab.report().lack("probe_refused") + lab.report().lack("probe_unmatched")


def test_a_dozen_of_redis_count_as_gdb_does(lab):
    def serve(wrap, **settings):
        port = free_port()
        command = redis_server(port)
        server = lab.start(*wrap(*command), **settings)
        wait_for_port(port)
        script = 'for i in $(seq 200); do echo "set k$((i%50)) $i"; echo "get k$((i%70))"; done'
        client = f'({script}; echo shutdown) | "$0" -p {port}'
        replies = lab.run("sh", "-c", client, need("redis-cli"), traced=False).stdout
        return replies, lab.finish(server).stdout

    probed, _ = serve(lambda *words: words, EEG_PROBE=",".join(REDIS_FUNCTIONS))
    plain, output = serve(
        lambda *words: under_gdb(REDIS_FUNCTIONS, *words), traced=False
    )
    assert probed == plain
    assert counts_of(lab) == gdb_counts(REDIS_FUNCTIONS, output)
    assert counts_of(lab)["setCommand"] == 200
    # Redis 8 has renamed or inlined four of them.
    assert len(counts_of(lab)) == (12 if "version=7." in output else 8)
