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
    # Its share depends on the machine's load.
    is_told = any("EEG's own recorder" in each["text"] for each in report["findings"])
    assert is_told == (recorders_ns(path) >= path["path_ns"] // 10)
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


def test_many_short_unwindings_add_up_to_the_recorders(lab):
    (lab.folder / "deep.c").write_text("""
        #include <unistd.h>
        void down(int depth, int turns) {
            if (!depth) write(-1, "", 0);
            else if (turns & 1) down(depth - 1, turns >> 1);
            else { down(depth - 1, turns >> 1); __asm__("nop"); }
        }
        int main(void) { for (int i = 0; i < 20000; i++) down(100, i); }
    """)
    lab.run(need("cc"), "-O0", "deep.c", "-o", "deep", traced=False)
    lab.run("./deep")
    (process,) = lab.report()["processes"]
    assert recorders_ns(lab.section("path")) > process["recorder_pause_ns"] * 0.8
