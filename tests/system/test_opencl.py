# SPDX-License-Identifier: Apache-2.0
"""A real, asynchronous device: OpenCL on PoCL."""

import json
import re

import pytest
from cuda import same_traced
from harness import BUILD, PROGRAMS, functions, need

pytestmark = pytest.mark.tools

POCL = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_CACHE_DIR": BUILD / "tests/pocl"}


def end_of(event):
    return event["ts"] + event["dur"]


def test_forced_profiling_is_hidden_and_work_is_linked(lab):
    assert "times -7" in same_traced(lab, PROGRAMS / "opencl", **POCL)
    dump = lab.dump()
    launches = dump.links_of("launch")
    assert [(call["name"], work["name"], work["queue"]) for call, work in launches] == [
        ("clEnqueueWriteBuffer", "host to device", 1),
        *(("clEnqueueNDRangeKernel", "spin", queue) for queue in (1, 2, 3)),
        ("clEnqueueMapBuffer", "map", 1),
        ("clEnqueueUnmapMemObject", "unmap", 1),
        ("clEnqueueReadBuffer", "device to host", 1),
    ]
    assert all(work["ts"] >= call["ts"] for call, work in launches)
    launch = launches[1][0]
    assert (launch["kernel"], launch["grid"], launch["block"]) == (
        "spin",
        [4, 1, 1],
        [2, 1, 1],
    )
    assert dump.named("clEnqueueNDRangeKernel")[-1]["status"] == -53
    wakeups = dump.links_of("wakeup")
    for kernel, wait in zip(
        dump.named("spin"), dump.named("clFinish", "clWaitForEvents"), strict=True
    ):
        assert end_of(kernel) <= end_of(wait)
        assert ((kernel, wait) in wakeups) == (end_of(kernel) > wait["ts"])

    report = json.loads(lab.tool("report", "devices", "--json", lab.trace).stdout)
    sizes = {total["direction"]: total["timed_bytes"] for total in report["transfers"]}
    assert (sizes["host to device"], sizes["device to host"]) == (4 << 20, 4096)
    device = report["devices"][0]
    assert (
        device["idle_ns"]
        == sum(gap["total_ns"] for gap in report["device_gaps"])
        >= 90e6
    )
    assert (
        device["busy_ns"] + device["idle_ns"]
        == end_of(launches[-1][1]) - launches[0][1]["ts"]
    )
    waits = {wait["name"]: functions(wait)[0] for wait in report["device_waits"]}
    assert waits["clFinish"] == waits["clWaitForEvents"] == "slow_round"
    text = lab.tool("report", "devices", lab.trace).stdout
    assert re.search(r"spin +3 +3 ", text) and "slow_round (opencl.c" in text


def test_times_are_those_that_the_program_is_told(lab):
    out = lab.run(PROGRAMS / "opencl", "profiling", **POCL).stdout
    told = [int(ns) for ns in re.findall(r"times 0 (\d+)", out)]
    assert [kernel["dur"] for kernel in lab.dump().named("spin")] == told
    assert len(told) == 3


@pytest.mark.slow
def test_clpeak_has_all_its_kernels_on_the_timeline(lab):
    out = lab.run(
        need("clpeak"), "--kernel-latency", EEG_DISABLE="pthread,memcpy", **POCL
    )
    assert "Kernel launch latency" in out.stdout
    launches = lab.dump().links_of("launch")
    assert len({call["id"] for call, _ in launches}) == len(launches) == 20_002
    for call, kernel in launches:
        assert call["kernel"] == kernel["name"] and kernel["kind"] == "device"
        assert kernel["ts"] >= call["ts"]
    assert not lab.report().lack("device_times")
