# SPDX-License-Identifier: Apache-2.0
"""A fleet whose shard has two replicas gives whole answers, or says why not."""

import pytest
from fleet import need_whole_server, start_zookeeper
from harness import PROGRAMS
from test_fleet import CENSUS, embedded, fleet, make_first_tables

pytestmark = pytest.mark.slow
__all__ = ["fleet"]


@pytest.fixture(autouse=True)
def processes(lab):
    for _ in range(4):
        lab.run(PROGRAMS / "annotated")


def refusal(lab, fleet, shard=1):
    where = "--clickhouse", fleet.read(f"{shard}/url")
    result = lab.tool("query", *fleet.options, *where, "calls", status=1)
    assert not result.stdout
    return result.stderr


def test_each_replica_has_every_row_through_the_loss_of_the_other(lab, fleet):
    need_whole_server()
    fleet.make_replicas(start_zookeeper(lab))
    fleet.kill(1, 2)
    fleet.start_whole_server(1), fleet.start_whole_server(2)
    fleet.ship(lab.trace)
    assert fleet.ask(CENSUS, shard=2) == fleet.ask(CENSUS) == embedded(lab, CENSUS)
    fleet.kill(2)
    lab.run(PROGRAMS / "wakeups")
    fleet.ship(lab.trace)
    assert fleet.ask(CENSUS) == embedded(lab, CENSUS)
    fleet.start_whole_server(2)
    assert fleet.ask(CENSUS, shard=2) == embedded(lab, CENSUS)
    fleet.kill(1)
    assert fleet.ask(CENSUS, shard=2) == embedded(lab, CENSUS)


def test_a_replica_that_is_not_in_step_gives_no_answer(lab, fleet):
    fleet.make_replicas(start_zookeeper(lab))
    fleet.ship("--keep=7d")
    assert "Replicated" in fleet.sql("SHOW CREATE eeg.events_shard", 2)
    assert "the replica r2 is behind" in refusal(lab, fleet, 2)


def test_replicas_that_are_each_sent_every_row_need_no_keeper(lab, fleet):
    fleet.make_replicas(internal="false")
    fleet.ship(lab.trace)
    assert fleet.ask(CENSUS, shard=2) == fleet.ask(CENSUS) == embedded(lab, CENSUS)


def test_replicas_that_cannot_copy_each_other_are_refused(lab, fleet):
    fleet.make_replicas()
    assert "need Keeper" in fleet.ship(lab.trace, status=1).stderr
    assert not fleet.count("tables WHERE database = 'eeg'", database="system")
    fleet.kill(1)
    fleet.edit("config.xml", "<macros>", "<macros><shard>1</shard><replica>a</replica>")
    fleet.control("start")
    error = fleet.ship("--database=other", lab.trace, status=1).stderr
    assert "without ZooKeeper" in error and "trying again" not in error
    make_first_tables(fleet)
    assert "do not replicate" in refusal(lab, fleet)
    assert "do not replicate" in fleet.ship(lab.trace, status=1).stderr
    assert not fleet.count("events_shard") and not fleet.count("events_shard", 2)


def test_replicas_whose_macros_part_them_are_refused(lab, fleet):
    fleet.make_replicas(start_zookeeper(lab), shard="{}")
    assert "not every replica copies" in fleet.ship(lab.trace, status=1).stderr
    assert "not every replica copies" in refusal(lab, fleet)
