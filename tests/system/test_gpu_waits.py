# SPDX-License-Identifier: Apache-2.0
"""Waits for a GPU, streams and NCCL's collectives, over doubles that block as the real ones do."""

import time

import pytest
from cuda import same_traced, toolkit
from harness import functions

pytestmark = pytest.mark.tools

WORK_NS = 20e6
CUPTI = {"EEG_ENABLE": "cupti"}
EITHER_WAY = pytest.mark.parametrize("settings", [{}, CUPTI], ids=["calls", "cupti"])


def device_ns(lab):
    """By the work or call that the path waited for."""
    totals = {}
    for cause in lab.section("path")["causes"]:
        if cause["state"] == "device":
            totals[cause["name"]] = totals.get(cause["name"], 0) + cause["ns"]
    return totals


def start_ranks(lab, scene, ranks=2, **settings):
    return [
        lab.start(toolkit().trainer, scene, rank, ranks, RANK=rank, **settings)
        for rank in range(ranks)
    ]


def train(lab, *arguments, **settings):
    for process in start_ranks(lab, *arguments, **settings):
        lab.finish(process)
    return lab.section("steps")


@EITHER_WAY
@pytest.mark.parametrize(
    ("scene", "call"), [("to_cpu", "cuMemcpyDtoHAsync"), ("empty_cache", "cuMemFree")]
)
def test_a_call_that_blocks_waits_for_the_device(lab, scene, call, settings):
    lab.run(toolkit().trainer, scene, **settings)
    assert device_ns(lab)["forward" if settings else call] > 7 * WORK_NS
    finding = lab.report()["findings"][0]
    assert finding["state"] == "device"
    assert finding["function"] == ("launch" if settings else scene)
    if settings:
        assert '"evidence":"long-call"' in lab.tool("dump", "--json", lab.trace).stdout
        assert [wait["name"] for wait in lab.section("devices")["device_waits"]] == [
            call
        ]


def test_a_long_call_in_which_the_device_fell_idle_is_running(lab):
    lab.run(toolkit().trainer, "load_module", **CUPTI)
    finding = lab.report()["findings"][0]
    assert finding["state"] == "running" and device_ns(lab) == {}


@pytest.mark.parametrize("scene", ["streams", "streams-and-no-more"])
def test_the_path_follows_events_between_streams(lab, scene):
    lab.run(toolkit().trainer, scene, **CUPTI)
    totals = device_ns(lab)
    assert totals["all_reduce"] >= 6 * WORK_NS and "overlapped" not in totals
    assert totals["backward"] > WORK_NS
    assert ("optimizer" in totals) == (scene == "streams")
    assert ("backward", "all_reduce") in [
        (one["name"], other["name"]) for one, other in lab.dump().wakeups
    ]


@EITHER_WAY
def test_a_rank_whose_host_is_late_is_named(lab, settings):
    (straggler,) = train(lab, "late-host", **settings)["stragglers"]
    assert straggler["rank"] == 1 and straggler["late_steps"] >= 7
    assert 25e6 < straggler["late_ns"] < 100e6
    assert functions(straggler)[0] == "load_batch"
    text = lab.report()["findings"][0]["text"]
    assert text.startswith(
        f"The others {'' if settings else 'probably '}waited for rank 1"
    )


def test_a_rank_whose_device_is_late_is_named(lab):
    steps = train(lab, "late-device", **CUPTI)
    (straggler,) = steps["stragglers"]
    assert (straggler["rank"], straggler["name"]) == (1, "backward")
    assert steps["ranks"][0]["waiting_ns"] > 8 * 2 * WORK_NS
    worst = steps["slowest_path"]["causes"][0]
    assert (worst["pid"], worst["name"]) == (straggler["pid"], "backward")


@pytest.mark.parametrize(
    ("scene", "settings", "verdict"),
    [
        ("healthy", CUPTI, "No rank stands out"),
        ("late-device", {}, "cannot tell whether a rank is late"),
        ("late-host", {"EEG_DISABLE": "nccl"}, "has no steps"),
    ],
)
def test_there_is_no_all_clear_without_evidence(lab, scene, settings, verdict):
    assert train(lab, scene, **settings)["stragglers"] == []
    assert verdict in lab.tool("report", "steps", lab.trace).stdout


def test_collectives_are_joined_by_communicator_and_sequence(lab):
    (straggler,) = train(lab, "late-host", 4, **CUPTI)["stragglers"]
    waiting = [rank["waiting_ns"] > 200e6 for rank in lab.section("steps")["ranks"]]
    assert straggler["rank"] == 3 and waiting == [False, False, True, False]
    calls = lab.dump().named("ncclAllReduce")
    pairs = {call["communicator"] for call in calls}
    places = [(c["communicator"], c["comm_rank"], c["sequence"]) for c in calls]
    assert len(pairs) == 2 and {call["comm_size"] for call in calls} == {2}
    assert sorted(places) == sorted(
        (pair, rank, 1 + step) for pair in pairs for rank in (0, 1) for step in range(9)
    )


@EITHER_WAY
def test_the_rank_that_never_enqueued_is_named(lab, settings):
    _, late = start_ranks(lab, "hang", **settings)
    assert late.stdout.readline() == "hanging\n"
    time.sleep(1.3)
    text = lab.report()["findings"][0]["text"]
    assert "ncclAllReduce for rank 1" in text and "never entered it" in text


def test_a_kill_loses_no_work_that_had_been_waited_for(lab):
    lab.run(toolkit().trainer, "killed", status=-9, **CUPTI)
    report = lab.report()
    assert {k["name"]: k["runs"] for k in report["kernels"]} == {
        "awaited": 3,
        "last": 0,
    }
    assert (
        "1 launch or copy has no device time. The process had not exited"
        in report.lack("device_times")
    )


def test_a_profiler_takes_cupti_over_unharmed_and_the_report_says_so(lab):
    assert same_traced(lab, toolkit().trainer, "profiler", **CUPTI) == "3 kernels\n"
    report = lab.report()
    assert {k["name"]: k["runs"] for k in report["kernels"]} == {
        "before": 2,
        "profiled": 0,
        "after": 0,
    }
    lack = report.lack("device_times")
    assert "own profiler took it over" in lack and "graph" not in lack


@pytest.mark.parametrize("settings", [{}, CUPTI, {**CUPTI, "DOUBLE_TAKEN": 1}])
def test_a_job_that_launches_nothing_gets_no_word_of_cupti(lab, settings):
    lab.run(toolkit().trainer, "nothing", **settings)
    assert "CUPTI" not in lab.tool("report", lab.trace).stdout
