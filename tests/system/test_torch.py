# SPDX-License-Identifier: Apache-2.0
"""PyTorch: Debian's, and the current wheel where it has been installed."""

from collections import Counter
from pathlib import Path

import pytest
from browser import Page, Server
from harness import BUILD, PYTHON, encloses, functions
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
from test_top import Watcher

pytestmark = pytest.mark.slow


@pytest.fixture(params=["debian", *(p.name for p in BUILD.glob("frameworks/torch-*"))])
def job(lab, request):
    return Job(lab, request.param, "torch_job.py")


def test_ops_are_the_profilers_and_results_are_unchanged(lab, job):
    plain, results = (
        job.run("ddp", 2, traced=False, PROFILE=1),
        job.run("ddp", 2, PROFILE=1, EEG_DETAIL="ops"),
    )
    assert outcome(results) == outcome(plain)
    dump = dump_after_start_up(lab)
    for result, untraced in zip(results, plain):
        spans = window_of(dump, result["pid"])
        assert result["ops"] == untraced["ops"] and len(spans) > 2000
        assert differences([span["name"] for span in spans], result["ops"]) == {}
    ops = {span["name"]: span for span in spans}
    assert ops["aten::addmm"]["op_type"] == "aten::addmm" and "take_step" in functions(
        ops["aten::addmm"]
    )
    assert (
        encloses(ops["forward pass"], ops["aten::addmm"])
        and "op_type" not in ops["forward pass"]
    )
    assert "backward" in functions(ops["AddmmBackward0"])
    joined = [
        (a, b) for a, b in dump.wakeups if a["name"] == b["name"] == "gloo:all_reduce"
    ]
    assert len(joined) >= 20
    assert all(
        a["pid"] != b["pid"] and b["ts"] <= a["ts"] <= b["ts"] + b["dur"]
        for a, b in joined
    )
    assert not lab.report().lack("unhooked")


@pytest.mark.tools
def test_with_no_straggler_none_is_named(lab, job):
    job.run("ddp", 2, STEPS=100)
    steps = lab.section("steps")
    assert_split_adds_up(steps, 100)
    assert (
        steps["stragglers"] == []
        and steps["ranks"][0]["marker"] == "Optimizer.step#SGD.step"
    )
    assert {op["name"]: op["count"] for op in steps["ops"]}[
        "aten::linear"
    ] == 2 * 2 * 100
    # Brief ops inside others are folded, and still counted. The first step is start-up.
    spans = {span["name"]: span for span in lab.report()["spans"]}
    assert (
        spans["aten::addmm"]["count"] == 2 * 2 * 101
        and spans["aten::as_strided"]["folded"]
    )
    assert steps["startup_ns"] > 10 * steps["p50_ns"]
    assert "No rank stands out" in lab.tool("report", "steps", lab.trace).stdout


@pytest.mark.parametrize("fault", ["sleep", "compute"])
@pytest.mark.parametrize("rank", [0, 1])
def test_the_late_rank_is_named_with_its_line(lab, job, rank, fault):
    assert_names_late_rank(lab, job.run("ddp", 2, FAULT=f"{rank}:{fault}"), rank, fault)


def test_a_rank_with_a_larger_batch_is_named_with_its_shapes(lab, job):
    job.run("ddp", 2, STEPS=150, WIDTH=128, LARGE_RANK=1)
    text = lab.report()["findings"][0]["text"]
    assert "It has more work" in text and "[8192" in text.partition(" there, and ")[0]


def test_inference_has_a_step_for_each_forward_pass(lab, job):
    job.run("infer")
    steps = lab.section("steps")
    assert (len(steps["steps"]), steps["ranks"][0]["marker"]) == (19, "a forward pass")


def test_after_a_hang_the_absent_rank_is_named(lab, job):
    process = job.start("ddp", 2, FAULT="1:hang")
    assert_names_absent_rank(lab, process, "gloo:all_reduce")


@pytest.mark.tools
def test_a_torchrun_job_in_both_viewers(lab, job):
    if job.words[0] == PYTHON and "trixie" in Path("/etc/os-release").read_text():
        pytest.skip("Debian 13's torchrun needs libuv, which its PyTorch lacks")
    watcher = Watcher(lab)
    torchrun = (
        "-m",
        "torch.distributed.run",
        "--nproc_per_node=2",
        "--master_addr=127.0.0.1",
        "--redirects=1:2",
        "--tee=1:2",
        "--log_dir=logs",
    )
    process = job.start("ddp", launcher=torchrun, FAULT="1:sleep")
    rows = {
        ("step", "Optimizer.step#SGD.step"),
        ("op", "aten::addmm"),
        ("collective", "gloo:all_reduce"),
    }
    watcher.until(
        lambda p: rows
        <= {(s["type"], s["name"]) for s in p["spans"] if s["calls_per_s"]}
    )
    lab.finish(process)
    last = watcher.until(lambda picture: not picture["processes"])
    assert not last["spans"]
    (straggler,) = lab.section("steps")["stragglers"]
    assert straggler["rank"] == 1
    page, server = Page(), Server(lab)
    try:
        page.open(server.url)
        assert "The others waited for rank 1" in page.text(".finding")
        typical = server.study()["typical"]
        page.wait_for_state(
            lambda state: state["to"] - state["from"] < 2 * typical["dur"]
        )
        assert page.state()["from"] < typical["ts"] < page.state()["to"]
        assert page.box("#steps")["height"] and "optimizer" in page.text("#legend")
        assert "rank=0" in page.text(".label.process").splitlines()[0]
        page.click_on(".step")
        slowest = server.study()["steps"][0]["example"]
        assert (
            page.state()["from"] <= slowest["ts"] and page.length() < 4 * slowest["dur"]
        )
        page.type("/")
        page.type("gloo:all_reduce\ue007")
        page.wait_for("#panel .links", "gloo:all_reduce")
        assert page.errors() == []
        lab.tool(
            "view",
            "--html",
            "job.html",
            f"--from={typical['ts']}ns",
            f"--to={typical['ts'] + 10**9}ns",
            lab.trace,
        )
        assert (lab.folder / "job.html").stat().st_size < 2e6
        op = next(
            e
            for e in dump_after_start_up(lab).named("aten::linear")
            if e["ts"] > typical["ts"]
        )
        page.open((lab.folder / "job.html").as_uri(), event=op["id"])
        page.wait_for("#panel .stack", "take_step")
        page.type("f")
        page.wait_for_state(
            lambda state: state["from"]
            < op["ts"]
            < state["to"]
            < op["ts"] + 2 * op["dur"]
        )
        assert page.errors() == []
    finally:
        page.driver.quit()


def test_a_loaders_workers_are_traced_and_its_waits_are_input(lab, job):
    (result,) = job.run("loader")
    assert outcome([result]) == outcome(job.run("loader", traced=False))
    steps = lab.section("steps")
    assert_split_adds_up(steps, 11)
    (rank,) = steps["ranks"]
    assert rank["input_ns"] > rank["compute_ns"] and rank["input_ns"] > 20e6
    assert "DataLoader worker" in lab.report()["findings"][0]["text"]
    assert "__getitem__ (torch_job.py" in str(
        [cause["text"] for cause in lab.section("path")["causes"]]
    )
    counts = Counter(
        e["pid"]
        for e in dump_after_start_up(lab).named("aten::mul")
        if "__getitem__" in functions(e)
    )
    assert len(counts) == 2 and result["pid"] not in counts


def test_failed_ops_ranges_and_threads(lab, job):
    assert outcome(job.run("odd_ends", THREADS=2)) == outcome(
        job.run("odd_ends", traced=False, THREADS=2)
    )
    dump = dump_after_start_up(lab)
    assert not [e for e in dump.events if e["kind"] == "span" and e.get("unfinished")]
    lines = {
        next(f["line"] for f in e["stack"] if f["function"] == "odd_ends")
        for e in dump.named("aten::clamp_min")
    }
    assert len(lines) == 2
    (add,) = dump.named("aten::add")
    assert any(
        encloses(add, region) and task["name"] == "omp task"
        for region, task in dump.wakeups
    )
