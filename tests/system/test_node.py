# SPDX-License-Identifier: Apache-2.0
"""JavaScript's frames, timers and pauses."""

import pytest
from runtimes import (
    SCENES,
    assert_churn_is_unchanged,
    assert_shares_follow_the_work,
    first_finding,
    frames_in,
    lines_of,
    place_of,
    program_of,
    versions,
)

FILE = "scenes.js"


@pytest.fixture(params=versions("node-18", "node-26"))
def play(request, lab):
    node = program_of(request.param, "node")
    return lambda scene, *options: lab.run(node, *options, SCENES / FILE, scene)


@pytest.mark.parametrize(
    "options",
    [["--jitless"], ["--sparkplug", "--no-opt"], []],
    ids=["interpreted", "baseline", "optimised"],
)
def test_waits_have_their_lines_however_the_code_runs(lab, play, options, request):
    """Maglev's code has no line for some calls."""
    play("tiers", *options, *["--no-maglev"] * ("26" in request.node.name))
    waits = lab.dump().named(
        "pthread_cond_timedwait", "pthread_cond_clockwait", "futex"
    )
    stacks = [frames_in(wait, FILE)[:4] for wait in waits]
    stacks = [stack for stack in stacks if stack and stack[0][0] == "pause"]
    names = {"pause": "pause", "middle": "middle", "größer": "outer", "tiers": "tiers"}
    expected = [(name, *lines_of(FILE, comment)) for name, comment in names.items()]
    assert len(stacks) >= 8 and stacks == [expected] * len(stacks)


def test_samples_name_inlined_functions(lab, play):
    play("compute")
    assert_shares_follow_the_work(lab, FILE)


def test_a_collection_is_one_pause_with_the_line_that_asked(lab, play):
    play("collect", "--expose-gc")
    text = first_finding(lab)
    assert "collecting garbage" in text and place_of("tidy", FILE, "tidy") in text


def test_a_timer_is_named_by_its_line_beside_a_heartbeat(lab, play):
    play("timer")
    place = place_of("slowBackend", FILE, "backend")
    assert f"awaiting a timer in {place}" in first_finding(lab)


def test_the_pools_work_is_named_by_who_gave_it(lab, play):
    play("pool")
    place = place_of("pool", FILE, "pool")
    assert f"in a pool's thread that {place} woke" in first_finding(lab)


@pytest.mark.parametrize("version", versions("node-18", "node-26"))
def test_churn_beside_nodes_own_profiler_does_no_harm(lab, version):
    node = program_of(version, "node"), "--expose-gc", "--cpu-prof"
    assert_churn_is_unchanged(lab, *node, SCENES / "churn.js")
    profiles = [f.read_text() for f in lab.folder.glob("CPU.*.0.*.cpuprofile")]
    assert len(profiles) == 2 and all('"descend"' in each for each in profiles)
    names = {f for e in lab.dump().named("sample") for f, _ in frames_in(e, "churn.js")}
    assert {"work", "descend"} <= names


def test_a_function_with_no_name_gets_its_callers(lab, play):
    play("helper")
    assert f"called from {place_of('helper', FILE, 'helper')}" in first_finding(lab)


def test_a_stack_leads_out_of_openssls_assembly(lab, play):
    play("hash")
    assert f"computing in {place_of('hash', FILE, 'hash')}" in first_finding(lab)
