# SPDX-License-Identifier: Apache-2.0
"""eeg-ship and eeg-query, on a real ClickHouse cluster."""

import json
import signal
import time

import pytest
from fleet import Fleet
from harness import BUILD, PROGRAMS, free_port, redis_server, wait_for_port, wait_until
from services import run_shop
from test_opencl import POCL

pytestmark = [pytest.mark.slow, pytest.mark.tools]

NAMED = "calls", "slowest-stacks", "hottest-locks", "traffic", "by-tag", "over-time"
TAG = "note='); DROP TABLE eeg.events_raw; --\\\t\udcff"
CENSUS = (
    "SELECT host, pid, tid, kind, name, count(*) AS n, sum(unfinished) AS u, sum(coalesce(bytes, 0)) AS b"
    " FROM events GROUP BY host, pid, tid, kind, name ORDER BY host, pid, tid, kind, name"
)


@pytest.fixture
def fleet(lab):
    made = Fleet(lab)
    yield made
    for shard in 1, 2:
        if made.is_running(shard):
            made.kill(shard)


def embedded(lab, *words):
    return json.loads(lab.tool("query", "--json", lab.trace, *words).stdout)


def test_both_engines_give_the_same_answers(lab, fleet):
    run_shop(lab, count=160)
    for program in ["wakeups"], ["annotated"], ["every_call"], ["probed", "jumps"]:
        lab.run(PROGRAMS / program[0], *program[1:], EEG_TAGS=TAG, EEG_PROBE="f_*")
    lab.run(PROGRAMS / "opencl", EEG_DISABLE="pthread,memcpy,file", **POCL)
    for _ in range(16):
        lab.run("true")
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    fleet.ship(lab.trace)
    fleet.ship("--database=merged", "run.eeg")
    assert fleet.count("events_shard", 1) and fleet.count("events_shard", 2)
    questions = [[name, "--limit=300"] for name in NAMED]
    questions += [
        [CENSUS],
        ["calls", "--tag=zone=b"],
        ["over-time", "--every=7ms", "--since=1d"],
    ]
    for words in questions:
        expected = embedded(lab, *words)
        assert expected and fleet.ask(*words) == expected, words
        assert fleet.ask("--database=merged", *words) == expected, words
    assert TAG[5:-1] + "\ufffd" in [row["value"] for row in fleet.ask("by-tag")]

    assert "Sent 0 events" in fleet.ship(lab.trace).stdout
    assert "Sent 0 events" not in fleet.ship("--again", lab.trace).stdout
    assert "left out" in fleet.ship("run.eeg").stderr
    assert "left out" in fleet.ship("--database=merged", lab.trace).stderr
    fleet.ship("--database=merged", "run.eeg")
    assert (
        fleet.ask(CENSUS)
        == fleet.ask("--database=merged", CENSUS)
        == embedded(lab, CENSUS)
    )


def test_each_event_counts_once_through_kills_of_the_shipper_and_the_servers(
    lab, fleet
):
    port = free_port()
    shipper = fleet.start_shipper("--follow", lab.trace)
    server = lab.start(*redis_server(port))
    wait_for_port(port)

    def load():
        words = "redis-benchmark", "-p", port, "-q", "-n", 10000, "-c", 4, "-t", "incr"
        return lab.start(*words)

    for victim in "shipper", 2, "shipper", 1, "shipper":
        before, client = fleet.count("events_raw"), load()
        wait_until(lambda before=before: fleet.count("events_raw") > before, "a batch")
        if victim == "shipper":
            shipper.kill()
            lab.finish(shipper, status=-signal.SIGKILL)
            shipper = fleet.start_shipper("--follow", lab.trace)
        else:
            fleet.kill(victim)
            lab.finish(load())
            time.sleep(1.5)
            fleet.control("start", victim)
        lab.finish(client)
    server.kill()
    lab.finish(server, status=None)
    wait_until(lambda: fleet.count("processes WHERE complete") == 8, "all processes")
    shipper.terminate()
    lab.finish(shipper)
    assert fleet.ask(CENSUS) == embedded(lab, CENSUS)
    assert fleet.ask("traffic") == embedded(lab, "traffic")
    assert {
        row["name"]: row["calls"] for row in fleet.ask("calls", "--limit=999")
    } == lab.report().counts


def test_a_shipper_goes_on_where_the_server_says_it_was(lab, fleet):
    port = free_port()
    server = lab.start(*redis_server(port))
    wait_for_port(port)
    lab.run("redis-benchmark", "-p", port, "-q", "-n", 5000, "-t", "incr", traced=False)
    fleet.ship("--once", lab.trace)
    first = fleet.count()
    shipper = fleet.start_shipper(lab.trace)
    server.terminate()
    lab.finish(server)
    sent = int(lab.finish(shipper).stdout.split()[1].replace(",", ""))
    assert sent < first / 2 and fleet.ask(CENSUS) == embedded(lab, CENSUS)


def test_an_answer_is_whole_or_says_that_it_is_not(lab, fleet):
    lab.run(BUILD / "tests/bench/mutex", 100000, EEG_DETAIL="all", EEG_MAX_SIZE="64K")
    fleet.ship(lab.trace)
    assert (
        "1 of the processes lost events"
        in lab.tool("query", *fleet.options, "calls").stderr
    )
    users = fleet.folder / "users.xml"
    lax = "<skip_unavailable_shards>1</skip_unavailable_shards>"
    users.write_text(
        users.read_text().replace(
            "<default/><reader>", f"<default>{lax}</default><reader>{lax}"
        )
    )
    fleet.kill(1)
    fleet.kill(2)
    fleet.control("start", 1)
    result = lab.tool("query", *fleet.options, "calls", status=1)
    assert not result.stdout and "connection" in result.stderr.lower()
    reader = {"CLICKHOUSE_USER": "reader", "CLICKHOUSE_PASSWORD": fleet.password}
    result = lab.tool("query", "--clickhouse", fleet.url, "calls", status=1, **reader)
    assert not result.stdout and "allows partial answers" in result.stderr
    assert "trying again" in fleet.ship("--timeout=1s", lab.trace, status=1).stderr


def test_credentials_and_tls(lab, fleet):
    lab.run(PROGRAMS / "annotated")
    secure, trust = (
        ("--clickhouse", fleet.read("1/tls-url")),
        f"--cacert={fleet.folder}/certificate.pem",
    )
    own = {"CLICKHOUSE_USER": fleet.user, "CLICKHOUSE_PASSWORD": fleet.password}
    assert "certificate" in lab.tool("ship", *secure, lab.trace, status=1, **own).stderr
    result = lab.tool(
        "ship", *secure, trust, lab.trace, status=1, CLICKHOUSE_PASSWORD="wrong-guess"
    )
    assert "password" in result.stderr.lower() and "wrong-guess" not in result.stderr
    lab.tool("ship", *secure, trust, lab.trace, **own)
    from_windows = lab.folder / "credentials.txt"
    from_windows.write_text(f"\ufeff{fleet.user}:{fleet.password}\r\n", "utf-8")
    lab.tool("query", *secure, trust, "--credentials", from_windows, CENSUS)
    for user in fleet.user, "reader":
        rows = lab.tool(
            "query", "--json", *secure, trust, CENSUS, **own | {"CLICKHOUSE_USER": user}
        ).stdout
        assert json.loads(rows) == embedded(lab, CENSUS)
    assert (
        "readonly"
        in lab.tool("query", *fleet.options, "DROP TABLE events", status=1).stderr
    )
    for words in (
        ["--clickhouse=http://me:secret@localhost:1"],
        [*secure, "--database=a;b"],
    ):
        assert "secret" not in lab.tool("ship", *words, status=2).stderr


def test_servers_that_do_not_say_where_they_are_need_create(lab, fleet):
    lab.run(PROGRAMS / "annotated")
    config = fleet.folder / "2/config.xml"
    fleet.kill(2)
    config.write_text(config.read_text().replace("eeg_url", "other"))
    fleet.control("start")
    assert "--create" in fleet.ship(lab.trace, status=1).stderr
    lab.tool("ship", *fleet.options, "--clickhouse", fleet.read("2/url"), "--create")
    fleet.ship(lab.trace)
    assert fleet.ask(CENSUS) == embedded(lab, CENSUS)


def test_a_lone_server_needs_no_cluster(lab, fleet):
    lab.run(PROGRAMS / "annotated")
    config = fleet.folder / "1/config.xml"
    fleet.control("stop")
    config.write_text(config.read_text().replace("remote_servers", "unused"))
    fleet.control("start", 1)
    assert "no such cluster" in fleet.ship("--cluster=eeg", lab.trace, status=1).stderr
    fleet.ship(lab.trace)
    for query in CENSUS, *NAMED:
        assert fleet.ask(query) == embedded(lab, query)


def test_an_archive_is_shipped_and_like_warnings_share_a_line(lab, fleet):
    for _ in range(3):
        lab.run(PROGRAMS / "loop", 1, 10, EEG_DETAIL="all")
    lab.run("tar", "czf", "t.tgz", "trace", traced=False)
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    fleet.ship("t.tgz")
    assert fleet.ask(CENSUS) == embedded(lab, CENSUS)
    for number in range(20):
        (lab.trace / f"{number}.eeg").touch()
    empty, shipped = sorted(fleet.ship(lab.trace).stderr.splitlines())
    assert "empty file" in empty and "20 such files" in empty
    assert "left out" in shipped and "3 such files" in shipped
