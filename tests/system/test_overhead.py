# SPDX-License-Identifier: Apache-2.0
"""Time that the recorder takes shows as the recorder's."""

import pytest
from harness import PROGRAMS, need, need_root


def recorders_ns(path):
    return sum(c["ns"] for c in path["causes"] if c["state"] == "recorder")


def test_start_up_is_on_the_path_as_the_recorders(lab):
    lab.run("sh", "-c", "for i in $(seq 50); do env true; done")
    report, path = lab.report(), lab.section("path")
    assert all(process["recorder_pause_ns"] > 0 for process in report["processes"])
    owned = sum(process["recorder_pause_ns"] for process in report["processes"])
    assert owned / 2 < recorders_ns(path) <= owned
    assert any("EEG's own recorder" in each["text"] for each in report["findings"])
    lab.tool("merge", "-o", "one.eeg", lab.trace)
    lab.tool("merge", "-o", "two.eeg", "one.eeg", "--from", "0s", "--to", "1h")
    assert recorders_ns(lab.report("path", "two.eeg")) > owned / 2


@pytest.mark.slow
@pytest.mark.parametrize("scene", ["plain", "in_handler"])
def test_a_frozen_volume_is_not_blamed_on_the_program(lab, scene):
    need_root()
    script = f"""
        truncate -s 64M image && {need("mkfs.ext4")} -q image && mkdir volume &&
        mount -o loop image volume && mkfifo go || exit
        LD_PRELOAD="$0" EEG_DIR=volume/trace EEG_DETAIL=all EEG_DISABLE=pthread,memcpy \
        "$1" {scene} <go | {{
            exec 3>go
            read -r line
            {need("fsfreeze")} -f volume; echo >&3; sleep 3; {need("fsfreeze")} -u volume
            cat
        }}
        cp -r volume/trace trace
    """
    words = need("unshare"), "-m", "sh", "-c", script, lab.library
    lab.run(*words, PROGRAMS / "bystander", traced=False)
    report = lab.report()
    assert "EEG's own recorder" in report["findings"][0]["text"]
    assert "the trace's disk" in report["findings"][0]["text"]
    assert recorders_ns(lab.section("path")) > 2e9
    assert sum(call["total_ns"] for call in report["calls"]) < 2e9
