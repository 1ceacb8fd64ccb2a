# SPDX-License-Identifier: Apache-2.0
"""The path and the what-if of random programs, against a simulator's truth."""

from collections import Counter

import pytest
from described import Described
from harness import functions
from simulator import Run, make_program

pytestmark = pytest.mark.tools

# The simulator's own steps and wake-ups add up to less than this.
SLACK_NS = 200_000


def record(lab, run):
    return Described("\n".join(run.lines)).write(lab.trace)


@pytest.mark.parametrize("seed", range(60))
def test_the_path_is_the_true_one(lab, seed):
    run = Run(make_program(seed, ["lock", "lock", "condition", "semaphore", "pipe"]))
    names = record(lab, run).names
    path, found = lab.section("path"), Counter()
    for step in path["chain"]:
        for function in functions(path["causes"][step["cause"]])[:1]:
            found[names[step["tid"]], function] += step["dur"]
    truth = run.path()
    assert truth and abs(path["path_ns"] - run.now) < SLACK_NS
    for key in {*truth, *found}:
        assert abs(found[key] - truth[key]) < SLACK_NS, key


@pytest.mark.parametrize("seed", range(60))
def test_a_what_if_is_what_another_run_takes(lab, seed):
    program = make_program(seed, ["semaphore", "pipe"])
    run = Run(program)
    record(lab, run)
    ((_, function), _), *_ = run.path().most_common()
    for left, option in (
        (0, ("--without", function)),
        (0.5, ("--faster", f"{function}=50%")),
    ):
        after_ns = lab.section("whatif", *option)["after_ns"]
        assert abs(after_ns - Run(program, {function: left}).now) < SLACK_NS
