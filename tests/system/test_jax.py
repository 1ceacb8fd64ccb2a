# SPDX-License-Identifier: Apache-2.0
"""JAX's wheel from PyPI."""

import pytest
from jobs import Job, outcome

pytestmark = pytest.mark.slow


@pytest.fixture
def job(lab):
    return Job(lab, "jax-0.10", "jax_job.py")


def test_calls_are_steps_and_recompiling_is_named(lab, job):
    assert outcome(job.run("growing")) == outcome(job.run("growing", traced=False))
    steps = lab.section("steps")
    assert (len(steps["steps"]), steps["ranks"][0]["marker"]) == (30, "descend")
    report = lab.report()
    assert (
        "every fifth step (6 times), was spent recompiling descend, called from growing"
        in report["findings"][0]["text"]
    )
    assert [span["name"] for span in report["spans"]] == ["descend"]
    assert not report.lack("unhooked")


def test_keywords_transforms_and_errors_are_unchanged(lab, job):
    assert outcome(job.run("odd_calls")) == outcome(job.run("odd_calls", traced=False))
    assert sum(span["count"] for span in lab.report()["spans"]) == 6
