# SPDX-License-Identifier: Apache-2.0
"""The recorder's tests again, on the build that `make aarch64` leaves, under qemu-user."""

import os
from collections import Counter
from pathlib import Path

import pytest
import test_calls
import test_hazards
import test_wakeups
from harness import BUILD, PROGRAMS, Lab, functions, lacking, need

pytestmark = pytest.mark.slow

ARM = BUILD / "aarch64"

# Cases that need something of the kernel that qemu-user does not pass on.
BEYOND_QEMU = {
    "address_space_limit": "it ignores RLIMIT_AS",
    "atfork_handlers_call_hooks": "it ignores MADV_WIPEONFORK",
    "file_size_limit": "it writes a file to imitate /proc/self",
    "fork_without_atfork_handlers": "it ignores MADV_WIPEONFORK",
    "locks_all_its_memory": "/proc/self/status is its own",
    "lowest_fd_numbers": "it cannot exec",
    "mutex_error_codes": "it has no robust futexes",
    "own_bus_errors": "it hangs on a fault while SIGBUS is blocked",
    "raw_clone_and_vfork": "it ignores MADV_WIPEONFORK",
    "same_pid_in_two_namespaces": "its own thread forbids unshare",
    "sampled_beside_its_own_timers": "/proc/self/timers is its own",
    "sampled_through_fork_and_exec": "it cannot exec",
    "sampled_waits_are_never_interrupted": "it keeps some signals for itself",
    "seccomp_other_modes": "it has no seccomp",
    "spawn_with_cleared_env": "it cannot exec",
    "spawned_programs_inherit": "it cannot exec",
    "trace_volume_full": "its own thread forbids unshare",
    "unshare_needs_single_thread": "its own thread forbids unshare",
    "vfork_child_sends": "it cannot exec",
}


class EmulatedLab(Lab):
    """Swaps each program of the build for its aarch64 twin."""

    def start(self, program, *arguments, traced=True, **settings):
        if not Path(program).is_relative_to(BUILD / "tests"):
            return super().start(program, *arguments, traced=traced, **settings)
        return self.emulate(
            Path(program).relative_to(BUILD), *arguments, traced=traced, **settings
        )

    def emulate(self, program, *arguments, traced=True, extra=(), **settings):
        preload = [str(ARM / "libeegpre.so")] * traced + list(extra)
        return super().start(
            *(need("qemu-aarch64"), "-L", ARM / "root"),
            *("-E", f"LD_PRELOAD={':'.join(preload)}", ARM / program, *arguments),
            LD_PRELOAD=None,
            **settings,
        )


@pytest.fixture
def arm(lab):
    if not (ARM / "libeegpre.so").exists():
        lacking("the build of `make aarch64`")
    emulated = EmulatedLab(lab.folder)
    emulated.started = lab.started
    return emulated


def test_every_row_of_the_tables_is_recorded(arm):
    """Their links need sock_diag, which qemu-user lacks."""
    test_calls.record_every_row(arm)


def test_stacks_are_exact_and_say_that_they_end_at_a_signal(arm):
    arm.run(PROGRAMS / "stacks", test_calls.ROUNDS, EEG_DETAIL="all")
    whole, cut = Counter(), Counter()
    for call in arm.dump().named("pthread_mutex_lock"):
        stack = tuple(test_calls.own_functions(call))
        (cut if "stack_cut" in call else whole)[stack] += 1
    assert whole == test_calls.count_stacks(test_calls.STACKS[:-1])
    assert cut == {("leaf", "handler"): 2 * test_calls.ROUNDS}


@pytest.mark.parametrize("detail", ["auto", "all"])
def test_counts_are_exact_across_threads(arm, detail):
    test_calls.test_counts_are_exact_across_threads(arm, detail)


def test_waits_and_wakes_are_never_folded(arm):
    test_calls.test_waits_and_wakes_are_never_folded(arm)


@pytest.mark.parametrize("detail", ["auto", "all"])
def test_each_wait_is_linked_to_what_ended_it(arm, detail):
    test_wakeups.test_each_wait_is_linked_to_what_ended_it(arm, detail)


def test_a_cancellation_waits_until_the_unwinder_is_done(arm):
    test_calls.test_a_cancellation_waits_until_the_unwinder_is_done(arm)


def test_what_needs_x86_says_so(arm):
    arm.run(PROGRAMS / "stacks", 1, EEG_PROBE="leaf")
    assert "only on x86-64" in " ".join(lack["text"] for lack in arm.report()["lacks"])


def test_the_tools_of_both_machines_agree(arm):
    arm.run(PROGRAMS / "annotated")
    assert {functions(span)[0] for span in arm.dump().named("render")} == {"serve"}
    arm.finish(arm.emulate("eeg-merge", "-o", "run.eeg", arm.trace, traced=False))
    emulated = arm.emulate("eeg-dump", "--json", "run.eeg", traced=False)
    assert arm.finish(emulated).stdout == arm.tool("dump", "--json", "run.eeg").stdout
    assert len(arm.dump("run.eeg").links) == len(arm.dump().links) > 0


def hazards():
    rules = (test_hazards.ROOT / "tests/rules.mk").read_text().replace("\\\n", " ")
    x86_only = next(row for row in rules.split("\n") if row.startswith("X86_ONLY"))
    left_out = {*x86_only.split(), *BEYOND_QEMU}
    return [source for source in test_hazards.SOURCES if source.stem not in left_out]


@pytest.mark.parametrize("source", hazards(), ids=lambda source: source.stem)
def test_behaves_as_it_does_untraced(arm, source):
    version = arm.run(need("qemu-aarch64"), "--version", traced=False).stdout
    if source.stem == "signal_masks_read_back" and " version 10." in version:
        pytest.skip("this qemu keeps SIGKILL in a handler's mask, unlike the kernel")

    def outcome(label, **settings):
        folder = arm.folder / label
        os.mkdir(folder)
        process = arm.emulate(
            f"tests/hazards/{source.stem}",
            extra=test_hazards.also_preloaded(source),
            cwd=folder,
            TMPDIR=folder,
            **settings,
        )
        result = arm.finish(process, limit=120)
        return result.stdout, result.stderr

    plain = outcome("plain", traced=False)
    for detail in "auto", "all":
        arm.trace = arm.folder / f"trace-{detail}"
        assert outcome(detail, EEG_DETAIL=detail) == plain
        test_hazards.check_trace(arm, source.stem)
