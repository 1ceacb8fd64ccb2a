# SPDX-License-Identifier: Apache-2.0
"""Traces of every released format version still give the answers that they gave.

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
SECTIONS = "summary", "locks", "path", "stuck", "requests", "steps"


def answers(lab, trace):
    lines = lab.tool("dump", "--json", trace).stdout.split("\n")
    return {
        "dump": [json.loads(line) for line in lines if line],
        **{section: dict(lab.report(section, trace)) for section in SECTIONS},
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
def test_a_stored_trace_gives_its_stored_answers(lab, version, name):
    trace = SAMPLES / version / name
    with lzma.open(expected_file(trace)) as file:
        assert_holds(answers(lab, trace), json.load(file), name)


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
