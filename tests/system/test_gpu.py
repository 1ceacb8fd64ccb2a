# SPDX-License-Identifier: Apache-2.0
"""`make check-gpu`: the CUDA paths that only a real GPU can take."""

import pytest
from cuda import has_gpu, same_traced, toolkit
from harness import encloses

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not has_gpu(), reason="this machine has no NVIDIA GPU"),
]

KERNEL = "void demo::add_one<float>(float*, int)"


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_launches_are_recorded_without_cupti(lab, runtime):
    assert "last value 10" in same_traced(lab, toolkit().kernels[runtime])
    report = lab.report()
    kernels = [(k["name"], k["launches"], k["total_ns"]) for k in report["kernels"]]
    assert kernels == [(KERNEL, 10, None)]
    assert "CUPTI was off" in report.lack("device_times")


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_kernels_and_transfers_are_timed_and_linked(lab, runtime):
    kit = toolkit()
    settings = {
        "EEG_ENABLE": "cupti",
        "LD_LIBRARY_PATH": kit.find("libcupti.so.13").parent,
    }
    assert "last value 10" in same_traced(lab, kit.kernels[runtime], **settings)
    dump = lab.dump()
    launches = dump.links_of("launch")
    names = [work["name"] for _, work in launches]
    assert names == ["host to device", *[KERNEL] * 10, "device to host"]
    assert all(work["ts"] >= call["ts"] and work["dur"] > 0 for call, work in launches)
    assert all(encloses(dump.named("rounds")[0], work) for work in dump.named(KERNEL))
    assert any("device" in work for work, _ in dump.links_of("wakeup"))
    assert not lab.report().lack("device_times")
