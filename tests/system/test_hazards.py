# SPDX-License-Identifier: Apache-2.0
"""Ordinary programs of the kinds that interposers break."""

import os
import re
import shutil

import pytest
from harness import BUILD, NOBODY, ROOT, functions, lacking, need_root

SOURCES = sorted((ROOT / "tests/hazards").glob("[a-z]*"))

# Exact counts. Otherwise a case makes at least one linked round trip.
COUNTS = {
    "abrupt_exits": {"send": 5, "waitpid": 5},
    "atfork_handlers_call_hooks": {"send": 6},
    "calls_before_constructors": {"send": 3, "usleep": 1},
    "cancel_pending_during_locks": {"pthread_join": 1},
    "cond_old_symbol_version": {"pthread_cond_signal": 1, "pthread_cond_timedwait": 1},
    "coroutine_moves_between_threads": {"send": 6},
    "daemon_closes_all_fds": {"send": 10_002, "pwrite": 12},
    "errno_preserved": {"send": 12_000, "recv": 12_000},
    "fortify_checks_still_abort": {"recv": 2, "recvfrom": 2, "memcpy": 2},
    "generated_code_without_unwind_info": {"send": 6},
    "handler_on_alternate_stack": {"send": 2001, "recv": 2001},
    "memcpy_faults_and_resumes": {"send": 256, "memcpy": 1},
    "memcpy_old_symbol_version": {"memcpy": 2},
    "mutex_error_codes": {"pthread_mutex_lock": 10},
    "seccomp_allowlist": {"send": 10_000, "recv": 10_000},
    "signal_handler_reenters_hooks": {"recv": 500, "sem_post": 500},
    "socket_errors_pass_through": {"connect": 2, "recv": 2},
    "thread_destructors_call_hooks": {"send": 19},
    "threads_of_libc_and_async_cancel": {"send": 20},
    "vfork_child_sends": {"send": 6},
    "wrong_unwind_tables": {"send": 3},
    "same_pid_in_two_namespaces": {"send": 4001},
}

# Where the recorder cannot go on, the trace says so.
LACKS = {
    "chroot_and_drop_privileges": ("untraced_children", "1 child"),
    "fd_limit_reached": ("untraced_children", "Too many open files"),
    "file_size_limit": ("untraced_children", "File too large"),
    "sampled_until_a_filter": ("samples", "seccomp filter forbids timers"),
    "seccomp_allowlist": ("seccomp", "seccomp filter"),
    "seccomp_other_modes": ("stopped", "forbade reading the clock"),
    "spawn_with_cleared_env": ("untraced_program", "without LD_PRELOAD"),
    "trace_volume_full": ("untraced_program", "/proc/self/exe"),
}


def also_preloaded(source):
    return re.findall(r"^// preload: (.*)", source.read_text(), re.M)


def check_trace(lab, name):
    report = lab.report()
    assert report.lack("input") == ""
    for call, count in COUNTS.get(name, {}).items():
        assert report.counts[call] == count, call
    if name.startswith("sampled_") and "only on x86-64" not in report.lack("samples"):
        assert any("compute_for" in functions(e) for e in lab.dump().named("sample"))
    if name in LACKS:
        kind, words = LACKS[name]
        assert words in report.lack(kind)
    else:
        # A call that straddles a fork belongs to neither process.
        assert report["lost_events"] <= (100 if name == "fork_in_signal_handler" else 0)
        assert name in COUNTS or report["messages"] > 0


def outcome(lab, program, label, user, **settings):
    folder = lab.folder / label
    for made in folder, folder / "cwd", folder / "tmp":
        made.mkdir()
        os.chown(made, user or -1, user or -1)
    result = lab.run(
        program,
        cwd=folder / "cwd",
        user=user,
        TMPDIR=folder / "tmp",
        limit=60,
        status=None,
        **settings,
    )
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("other_user", [False, True], ids=["self", "nobody"])
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_behaves_as_it_does_untraced(lab, source, other_user):
    if other_user:
        need_root()
    user = NOBODY if other_user else None
    lab.share_library()
    built = BUILD / "tests/hazards"
    program = shutil.copy(built / source.stem, lab.folder)
    for library in built.glob(f"lib{source.stem}.so"):
        shutil.copy(library, lab.folder)
    extra = also_preloaded(source)
    plain = outcome(
        lab, program, "plain", user, traced=False, LD_PRELOAD="".join(extra)
    )
    assert plain[0] == 0, plain
    if plain[1].startswith(("skipped", "chroot: 0")):
        lacking("user namespaces")
    orders = {
        ":".join([str(lab.library), *extra]),
        ":".join([*extra, str(lab.library)]),
    }
    for number, preload in enumerate(sorted(orders)):
        for detail in "auto", "all":
            label = f"{detail}{number}"
            lab.trace = lab.folder / label / "trace"
            traced = outcome(
                lab, program, label, user, LD_PRELOAD=preload, EEG_DETAIL=detail
            )
            assert traced == plain
            check_trace(lab, source.stem)
