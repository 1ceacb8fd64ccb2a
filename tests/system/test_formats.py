# SPDX-License-Identifier: Apache-2.0
"""Traces of every released format version still open whole.

Every event, stack, count and message must stay. What is inferred from them, such as
wake-ups, paths and findings, may get better, and is tested on described traces.

tests/formats/VERSION/ holds process files and their merge. The binaries that they
name had their build ids changed, so no machine can find them. To store the answers
for a new version: python3 tests/system/test_formats.py VERSION
"""

import json
import lzma
import re
import sys

import pytest
from harness import ROOT, Lab

pytestmark = pytest.mark.tools

SAMPLES = ROOT / "tests/formats"
TRACES = "processes", "merged.eeg"
INFERRED = "findings", "lacks"


def answers(lab, trace):
    lines = lab.tool("dump", "--json", trace).stdout.split("\n")
    return {
        "dump": [json.loads(line) for line in lines if line],
        "summary": dict(lab.report(trace)),
    }


def facts(found):
    links = [line for line in found["dump"] if line["kind"] == "link"]
    return {
        "events": [line for line in found["dump"] if line["kind"] != "link"],
        "messages": sorted(
            [link["from"], link["to"]] for link in links if link["type"] != "wakeup"
        ),
        "summary": {k: v for k, v in found["summary"].items() if k not in INFERRED},
    }


def expected_file(trace):
    return trace.with_suffix(".json.xz")


def assert_holds(now, then, where):
    """A later release may add fields, and reword sentences."""
    if isinstance(then, dict):
        for key in then.keys() - {"text"}:
            assert key in now, f"{where}.{key} is gone"
            assert_holds(now[key], then[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert now == then, where


@pytest.mark.parametrize("name", TRACES)
@pytest.mark.parametrize("version", sorted(path.name for path in SAMPLES.iterdir()))
def test_a_stored_trace_keeps_every_event_stack_and_count(lab, version, name):
    trace = SAMPLES / version / name
    with lzma.open(expected_file(trace)) as file:
        assert_holds(facts(answers(lab, trace)), facts(json.load(file)), name)


def test_version_1_counts_lost_calls_where_version_2_has_blocks(lab):
    data = bytearray(min((SAMPLES / "1/processes").iterdir()).read_bytes())
    data[3072], data[4032] = 3, 4
    (lab.folder / "old.eeg").write_bytes(data)
    assert lab.report("old.eeg")["lost_events"] == 7


def test_the_present_versions_have_samples():
    headers = "".join(path.read_text() for path in (ROOT / "format").glob("*_file.h"))
    process, merged = (
        re.search(rf"#define EEG_{kind}_VERSION (\d+)", headers)[1]
        for kind in ("PROCESS", "MERGED")
    )
    assert (SAMPLES / process / "processes").is_dir()
    assert (SAMPLES / merged / "merged.eeg").is_file()


if __name__ == "__main__":
    for name in TRACES:
        sample = SAMPLES / sys.argv[1] / name
        with lzma.open(expected_file(sample), "xt") as output:
            json.dump(answers(Lab(SAMPLES), sample), output)
