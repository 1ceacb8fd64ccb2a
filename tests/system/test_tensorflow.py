# SPDX-License-Identifier: Apache-2.0
"""TensorFlow's wheels from PyPI: the current one, and an older one."""

from collections import Counter

import pytest
from harness import encloses, functions
from jobs import (
    Job,
    assert_names_absent_rank,
    assert_names_late_rank,
    assert_split_adds_up,
    differences,
    dump_after_start_up,
    outcome,
    window_of,
)

pytestmark = pytest.mark.slow


@pytest.fixture(params=["tensorflow-2.22", "tensorflow-2.15"])
def job(lab, request):
    return Job(lab, request.param, "tf_job.py")


def ops_in(spans):
    return [f"{span['name']}:{span['op_type']}" for span in spans if "op_type" in span]


def profiled_ops(result):
    """Its other events have no colon, two, or a space."""
    return {
        name: n
        for name, n in result["ops"].items()
        if name.count(":") == 1 and " " not in name
    }


def explained(job, spans):
    """How many more we list than the profiler; docs/frameworks.md has the reasons."""
    counts = Counter(ops_in(spans))
    more = {"Add:Add": counts["Add:Add"]}
    collectives = [span for span in spans if "instance_key" in span]
    for span in spans:
        assert span["name"] != "Add" or any(encloses(one, span) for one in collectives)
    if "2.15" in str(job.words[0]):
        return more | {op: -20 for op in counts if op.endswith(":CollectiveReduceV2")}
    cheap = ":_Arg", ":_Retval", ":Identity", ":Reshape"
    return more | {op: 20 for op in counts if op.endswith(cheap)}


def test_ops_are_the_profilers_and_results_are_unchanged(lab, job):
    plain, results = (
        job.run("workers", 2, traced=False, PROFILE=3),
        job.run("workers", 2, PROFILE=3),
    )
    assert outcome(results) == outcome(plain)
    dump = dump_after_start_up(lab)
    for result, untraced in zip(results, plain):
        spans = window_of(dump, result["pid"])
        assert (
            profiled_ops(result) == profiled_ops(untraced) and len(ops_in(spans)) > 500
        )
        assert differences(ops_in(spans), profiled_ops(result)) == explained(job, spans)
    ops = [span for span in spans if "op_type" in span]
    assert {op["device"] for op in ops} == {"/job:worker/replica:0/task:1/device:CPU:0"}
    assert len({op["step"] for op in ops if op["name"].startswith("model/")}) == 20
    joined = [
        (a, b) for a, b in dump.wakeups if "instance_key" in a and "instance_key" in b
    ]
    assert len(joined) >= 40 and all(
        b["async"] and a["pid"] != b["pid"] for a, b in joined
    )
    assert all(
        (a["group_key"], a["instance_key"]) == (b["group_key"], b["instance_key"])
        for a, b in joined
    )
    assert all(b["ts"] <= a["ts"] <= b["ts"] + b["dur"] for a, b in joined)
    queued = {b["id"]: a for a, b in dump.wakeups if b["name"] == "task"}
    tasks = [span for span in spans if span["name"] == "task"]
    assert len(tasks) > 40 and all(
        queued[task["id"]]["ts"] < task["ts"] for task in tasks[10:]
    )
    assert not lab.report().lack("unhooked")


def test_with_no_straggler_none_is_named(lab, job):
    job.run("workers", 2, STEPS=100)
    steps = lab.section("steps")
    assert_split_adds_up(steps, 100)
    assert steps["stragglers"] == [] and [rank["rank"] for rank in steps["ranks"]] == [
        0,
        1,
    ]
    assert (
        steps["ranks"][0]["marker"].startswith("__inference_take_step")
        and steps["queueing_p50_ns"] > 0
    )


@pytest.mark.parametrize("fault", ["sleep", "compute"])
@pytest.mark.parametrize("rank", [0, 1])
def test_the_late_rank_is_named_with_its_line(lab, job, rank, fault):
    steps = assert_names_late_rank(
        lab, job.run("workers", 2, FAULT=f"{rank}:{fault}"), rank, fault
    )
    assert steps["stragglers"][0]["rank"] == rank
    # In any one step, a preempted rank may find its collectives done, and not wait.
    names = {cause["name"] for cause in lab.section("path")["causes"]}
    assert any(name.startswith("CollectiveReduceV2") for name in names)


def test_after_a_hang_the_absent_rank_is_named(lab, job):
    process = job.start("workers", 2, FAULT="0:hang")
    assert_names_absent_rank(lab, process, "CollectiveReduceV2")


def test_a_keras_fit_has_steps_and_waits_for_its_input(lab, job):
    assert outcome(job.run("keras")) == outcome(job.run("keras", traced=False))
    steps = lab.section("steps")
    assert_split_adds_up(steps, 15)
    assert steps["ranks"][0]["input_ns"] > 15 * 5e6
    text = lab.report()["findings"][0]["text"]
    assert (
        "input-bound" in text
        and "Map stage, which runs load(), was sleeping in slowly" in text
    )


def test_sends_xla_and_sessions(lab, job):
    (plain,), (result,) = (
        job.run("devices", traced=False, PROFILE=2),
        job.run("devices", PROFILE=2),
    )
    assert outcome([result]) == outcome([plain]) and profiled_ops(
        result
    ) == profiled_ops(plain)
    dump = dump_after_start_up(lab)
    edges = [(a, b) for a, b in dump.links if a.get("op_type") == "_Send"]
    assert len(edges) == sum(e.get("op_type") == "_Recv" for e in dump.events) >= 4
    for send, receive in edges:
        assert receive["op_type"] == "_Recv" and send["step"] == receive["step"]
        assert (
            send["device"] != receive["device"]
            and send["ts"] < receive["ts"] + receive["dur"]
        )
    inside = Counter(
        op for op in ops_in(window_of(dump, result["pid"])) if op.endswith(":XLA")
    )
    assert inside == {
        name: n for name, n in result["ops"].items() if name.endswith(":XLA")
    }
    if "2.15" in str(job.words[0]):
        assert (
            "the ops inside XLA: this TensorFlow does not announce"
            in lab.report().lack("unhooked")
        )
    else:
        # Once before the profiler ran, and once after.
        assert (
            sum(e.get("op_type") == "XLA" for e in dump.events) * 3
            == inside.total() * 5
            > 0
        )
    (session,) = dump.named("TF_SessionRun")
    assert (
        "devices" in functions(session) and dump.named("old")[0]["op_type"] == "Square"
    )
