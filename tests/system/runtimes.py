# SPDX-License-Identifier: Apache-2.0
"""The scenes of tests/runtimes/, and the runtimes that play them."""

import re
import subprocess
from collections import Counter

import pytest
from harness import BUILD, ROOT, lacking, need

SCENES = ROOT / "tests/runtimes"


def versions(*others):
    return [pytest.param(name, marks=pytest.mark.slow) for name in ("system", *others)]


def program_of(version, name):
    if version == "system":
        return need(name)
    path = BUILD / "frameworks" / version / "bin" / name
    return (
        path if path.exists() else lacking(f"{version} (tests/frameworks/install.sh)")
    )


def lines_of(file, comment):
    lines = (SCENES / file).read_text().splitlines()
    return [
        i + 1 for i, line in enumerate(lines) if re.search(f"(//|#) {comment}$", line)
    ]


def place_of(function, file, comment):
    return f"{function} ({file}:{lines_of(file, comment)[0]})"


def frames_in(event, file):
    return [
        (frame["function"], frame["line"])
        for frame in event["stack"]
        if frame["file"].endswith(file)
    ]


def first_finding(lab):
    report = lab.report()
    assert not report.lack("unhooked")
    return report["findings"][0]["text"]


def assert_shares_follow_the_work(lab, file, prefix=""):
    """`heavy` has `mix` do three times as much as `light` does."""
    stacks = [frames_in(sample, file) for sample in lab.dump().named("sample")]
    stacks = [s for s in stacks if any(f == prefix + "compute" for f, _ in s)]
    mixing = [stack for stack in stacks if stack[0][0] == prefix + "mix"]
    assert len(mixing) > max(0.8 * len(stacks), 50)
    assert {stack[0][1] for stack in mixing} <= set(lines_of(file, "mix"))
    callers = Counter(stack[1] for stack in mixing)
    assert 0.6 < callers[prefix + "heavy", *lines_of(file, "heavy")] / len(mixing) < 0.9
    assert callers[prefix + "light", *lines_of(file, "light")] > 0.1 * len(mixing)


def compile_java(folder, *files):
    subprocess.run([need("javac"), "-d", folder, *files], check=True)
    return folder


def sums_of(out):
    return {line for line in out.splitlines() if line.startswith("sum ")}


def assert_churn_is_unchanged(lab, *command, seconds=4):
    expected = sums_of(lab.run(*command, 0, traced=False).stdout)
    assert len(expected) == 1 and sums_of(lab.run(*command, seconds).stdout) == expected
