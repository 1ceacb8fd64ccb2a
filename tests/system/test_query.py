# SPDX-License-Identifier: Apache-2.0
"""eeg-query on one trace."""

import csv
import json
import math
from collections import Counter

import pytest
from harness import PROGRAMS
from test_requests import benchmark, run_redis

pytestmark = pytest.mark.tools


def ask(lab, *words):
    return json.loads(lab.tool("query", "--json", lab.trace, *words).stdout)


def test_tables_and_percentiles_agree_with_the_dump(lab):
    lab.run(PROGRAMS / "wakeups")
    dump = lab.dump()
    times = sorted(event["dur"] for event in dump.events if event["kind"] == "call")
    sql = "SELECT count(*) AS n, median(dur) AS a, p99(dur) AS b, percentile(dur, 0) AS c, percentile(dur, 100) AS d FROM events WHERE kind = 'call'"
    ranked = [times[math.ceil(len(times) * percent / 100) - 1] for percent in (50, 99)]
    assert [*ask(lab, sql)[0].values()] == [len(times), *ranked, times[0], times[-1]]
    sql = "SELECT a.name AS a, b.function AS b FROM links JOIN events a ON a.id = \"from\" JOIN events b ON b.id = to_id WHERE b.kind = 'call'"
    assert Counter((row["a"], row["b"]) for row in ask(lab, sql)) == Counter(
        (one["name"], other["stack"][0]["function"])
        for _, one, other in dump.all_links
        if other["kind"] == "call"
    )
    objects = {event["object"] for event in dump.events if "object" in event}
    for sql in (
        "SELECT args FROM events",
        "SELECT * FROM events",
        "SELECT id FROM events LIMIT 0; SELECT args FROM events",
    ):
        rows = lab.tool("query", lab.trace, sql).stdout
        assert objects and all(f'"object":"{each}"' in rows for each in objects)
    assert ask(lab, "SELECT p50(dur) AS none FROM events WHERE 0") == [{"none": None}]


def test_named_queries(lab):
    tag = "team=a'b\"; DROP TABLE events"
    run_redis(lab, *benchmark(3000, "-t", "ping_mbulk"), EEG_TAGS=tag)
    lab.run(PROGRAMS / "wakeups")
    report, dump = lab.report(), lab.dump()
    calls = ask(lab, "calls", "--limit=1000")
    assert {row["name"]: row["calls"] for row in calls} == report.counts
    assert ask(lab, "Slowest_Stacks")[0]["total_ns"] >= max(
        call["dur"] for call in dump.events
    )
    waits = [
        e
        for e in dump.events
        if e.get("contended")
        and e["name"].endswith(("_lock", "rdlock", "wrlock", "timedlock"))
    ]
    assert (
        sum(row["waits"] for row in ask(lab, "hottest-locks", "--limit=99"))
        == len(waits)
        > 0
    )
    traffic = ask(lab, "traffic", "--tag", tag)[0]
    assert (traffic["client"], traffic["server"], traffic["connections"]) == (
        "redis-benchmark",
        "redis-server",
        5,
    )
    assert traffic["bytes_to_client"] > 3000 * len("+PONG\r\n")
    (team,) = (row for row in ask(lab, "by-tag") if row["key"] == "team")
    assert (team["value"], team["processes"]) == (tag[5:], 2)
    slices = ask(lab, "over-time", "--every=10ms", "--since=1d", "--tag", tag)
    assert sum(row["calls"] for row in slices) == team["calls"] and len(slices) > 2
    assert ask(lab, "calls", "--tag=team=other") == []
    assert "FROM events" in lab.tool("query", "--sql", "over-time").stdout


def test_text_stays_text_in_each_style(lab):
    lab.run(PROGRAMS / "annotated", EEG_HOST="=1\t\033[2J")
    sql = "SELECT DISTINCT host, -1 AS minus, NULL AS none FROM events"
    assert ask(lab, sql) == [{"host": "=1\t\033[2J", "minus": -1, "none": None}]
    assert (
        lab.tool("query", lab.trace, sql).stdout
        == "host\tminus\tnone\n=1\\x09\\x1b[2J\t-1\t\n"
    )
    rows = csv.reader(lab.tool("query", "--csv", lab.trace, sql).stdout.splitlines())
    assert [*rows][1] == ["'=1\\x09\\x1b[2J", "-1", ""]


@pytest.mark.parametrize(
    "query, status, complaint",
    [
        ("SELECT nothing_ FROM events", 1, "no such column: nothing_"),
        ("SELEC 1", 1, "syntax error"),
        ("SELECT percentile(dur, 101) FROM events", 1, "from 0 to 100"),
        ("slowest", 2, "--list"),
        (" ", 2, "give SQL"),
    ],
)
def test_a_bad_query_is_named(lab, query, status, complaint):
    lab.run(PROGRAMS / "annotated")
    result = lab.tool("query", lab.trace, query, status=status)
    assert complaint in result.stderr and not result.stdout
