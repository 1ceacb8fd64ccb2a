# SPDX-License-Identifier: Apache-2.0
"""eeg-ship and eeg-query, on a real ClickHouse cluster."""

import json
import re
import signal
import socket
import time

import pytest
from fleet import Fleet, Proxy
from harness import (
    BUILD,
    PROGRAMS,
    PYTHON,
    ROOT,
    free_port,
    need,
    redis_server,
    wait_for_port,
    wait_until,
)
from services import run_shop
from test_opencl import POCL

pytestmark = [pytest.mark.slow, pytest.mark.tools]

NAMED = "calls", "slowest-stacks", "hottest-locks", "traffic", "by-tag", "over-time"
NAMED += "hottest-functions", "causes", "causes-by-tag", "causes-over-time"
TAG = "note='); DROP TABLE eeg.events_raw; --\\\t\udcff"
CENSUS = (
    "SELECT host, pid, tid, kind, name, count(*) AS n, sum(unfinished) AS u, sum(coalesce(bytes, 0)) AS b"
    " FROM events GROUP BY host, pid, tid, kind, name ORDER BY host, pid, tid, kind, name"
)
REQUESTS = (
    "SELECT service, served, nested, count(*) AS n, sum(bytes) AS b FROM requests"
    " GROUP BY service, served, nested ORDER BY service, served, nested"
)


@pytest.fixture
def fleet(lab):
    made = Fleet(lab)
    yield made
    made.kill(1, 2)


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
        ["causes", "--tag=zone=b", "--since=1d"],
        [REQUESTS],
        ["SELECT count(*) AS n FROM events JOIN stacks USING (stack_id)"],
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
    assert fleet.ask(REQUESTS) == embedded(lab, REQUESTS)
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
    lax = "<skip_unavailable_shards>1</skip_unavailable_shards>"
    fleet.edit(
        "users.xml", "<default/><reader>", f"<default>{lax}</default><reader>{lax}"
    )
    fleet.kill(1, 2)
    fleet.control("start", 1)
    result = lab.tool("query", *fleet.options, "calls", status=1)
    assert not result.stdout and "connection" in result.stderr.lower()
    reader = {"CLICKHOUSE_USER": "reader", "CLICKHOUSE_PASSWORD": fleet.password}
    result = lab.tool("query", "--clickhouse", fleet.url, "calls", status=1, **reader)
    assert not result.stdout and "allows partial answers" in result.stderr
    assert "trying again" in fleet.ship("--timeout=1s", lab.trace, status=1).stderr


def test_credentials_and_tls(lab, fleet):
    lab.run(PROGRAMS / "annotated")
    words = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout tls.pem -out -"
    )
    words += " -addext subjectAltName=IP:127.0.0.1"
    public = lab.run(need("openssl"), *words.split(), traced=False).stdout
    with (lab.folder / "tls.pem").open("a") as both:
        both.write(public)
    secure = "--clickhouse", Proxy(fleet, certificate=lab.folder / "tls.pem").url
    trust = "--cacert=tls.pem"
    fleet.ship("--keep=1d")
    own = {"CLICKHOUSE_USER": fleet.user, "CLICKHOUSE_PASSWORD": fleet.password}
    assert "certificate" in lab.tool("ship", *secure, lab.trace, status=1, **own).stderr
    wrong = own | {"CLICKHOUSE_PASSWORD": "wrong-guess"}
    result = lab.tool("ship", *secure, trust, lab.trace, status=1, **wrong)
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
    fleet.kill(2)
    fleet.edit("config.xml", "eeg_url", "other", [2])
    fleet.control("start")
    assert "--create" in fleet.ship(lab.trace, status=1).stderr
    lab.tool("ship", *fleet.options, "--clickhouse", fleet.read("2/url"), "--create")
    fleet.ship(lab.trace)
    assert fleet.ask(CENSUS) == embedded(lab, CENSUS)


def test_a_lone_server_needs_no_cluster(lab, fleet):
    lab.run(PROGRAMS / "annotated")
    fleet.control("stop")
    fleet.edit("config.xml", "remote_servers", "unused")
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


def test_no_one_gets_in_without_the_password(lab, fleet):
    error = lab.tool("ship", "--clickhouse", fleet.url, "--create", status=1).stderr
    assert "--credentials" in error and "trying again" not in error
    fleet.user, fleet.password = "default", ""
    with pytest.raises(OSError, match="HTTP Error"):
        fleet.sql("SELECT 1")


def test_only_an_error_that_is_known_to_last_ends_a_shipper(lab, fleet):
    def error(name):
        sql = (
            f"SELECT number FROM numbers(2000) WHERE errorCodeToName(number) = '{name}'"
        )
        return 500, f"Code: {int(fleet.sql(sql))}. DB::Exception: {name}".encode()

    lab.run(PROGRAMS / "annotated")
    passing = (
        "SERVER_OVERLOADED",
        "KEEPER_EXCEPTION",
        "S3_ERROR",
        "CANNOT_SCHEDULE_TASK",
    )
    for fault in *map(error, passing), (500, b"Code: 9999. New"), (429, b"slow down"):
        proxy = Proxy(fleet, fault)
        result = fleet.ship("--clickhouse", proxy.url, "--again", lab.trace)
        assert "trying again" in result.stderr and not proxy.faults
    assert fleet.ask(CENSUS) == embedded(lab, CENSUS)
    lasting = "ACCESS_DENIED", "AUTHENTICATION_FAILED", "UNKNOWN_TABLE", "READONLY"
    for fault in *map(error, lasting), (403, b"no"), (413, b"too large"):
        words = "--clickhouse", Proxy(fleet, fault).url, "--again", lab.trace
        assert "trying again" not in fleet.ship(*words, status=1).stderr


def test_the_server_is_asked_to_pool_inserts_and_answer_once_they_are_stored(
    lab, fleet
):
    lab.run(PROGRAMS / "annotated")
    proxy = Proxy(fleet)
    fleet.ship("--clickhouse", proxy.url, lab.trace)
    inserts = [path for path in proxy.paths if "INSERT" in path]
    assert 0 < len(inserts) < 12
    assert all("&async_insert=1&wait_for_async_insert=1" in path for path in inserts)


def lifetimes(fleet):
    sql = "SELECT name, engine_full FROM system.tables WHERE name LIKE '%_shard'"
    first, second = (fleet.sql(sql + " ORDER BY name", shard) for shard in (1, 2))
    assert first == second
    found = re.findall(r"^(\w+)_shard.*toIntervalSecond\((\d+)", first, re.M)
    return {name: int(seconds) for name, seconds in found}


def expire(fleet):
    time.sleep(2.1)
    for shard in 1, 2:
        sql = "ALTER TABLE eeg.events_shard MATERIALIZE TTL SETTINGS mutations_sync = 1"
        fleet.sql(sql, shard)


def test_rows_expire_by_when_they_came(lab, fleet):
    fleet.ship(ROOT / "tests/formats/1/merged.eeg")
    kept, count = lifetimes(fleet), fleet.count()
    assert kept["events"] == kept["requests"] == 30 * 86400 < kept["processes"]
    assert "stacks" not in kept
    fleet.ship("--keep=1h")
    expire(fleet)
    assert fleet.count() == count > 0 and lifetimes(fleet)["events"] == 3600
    fleet.ship("--keep=1s")
    expire(fleet)
    assert not fleet.count()
    fleet.ship("--keep", "Forever")
    assert not lifetimes(fleet)
    for words in (
        ["--keep=0s"],
        ["--keep=7"],
        ["--keep=soon"],
        ["--keep=7d", "--follow"],
    ):
        assert "--keep" in fleet.ship(*words, status=2).stderr


def make_first_tables(fleet):
    for statement in (ROOT / "tests/formats/1/fleet.sql").read_text().splitlines()[1:]:
        fleet.sql(statement, 1), fleet.sql(statement, 2)


def test_the_first_releases_tables_keep_their_rows_and_gain_the_new_ones(lab, fleet):
    make_first_tables(fleet)
    fleet.sql("INSERT INTO eeg.events_shard (kind, name) VALUES ('call', 'old')")
    assert [row["name"] for row in fleet.ask("calls")] == ["old"]
    lab.python("sum(range(20000000))")
    fleet.ship(lab.trace)
    assert fleet.ask("hottest-functions") == embedded(lab, "hottest-functions")
    assert fleet.count("events WHERE name = 'old' AND cpu_ns = 0") == 1
    assert set(lifetimes(fleet)) == {"requests"}
    fleet.ship("--keep=1s")
    expire(fleet)
    assert not fleet.count()


SLOW_SERVER = """
import socket, sys, time
def quote(): time.sleep(0.02)
def audit(): (lambda: time.sleep(0.05))()
peer = socket.create_server(("127.0.0.1", int(sys.argv[1]))).accept
while client := peer()[0]:
    while word := client.recv(9):
        (audit if word == b"audit" else quote)()
        client.send(b"ok")
"""


def test_a_running_servers_requests_come_once_each_with_their_cause(lab, fleet):
    port = free_port()
    (lab.folder / "app.py").write_text(SLOW_SERVER)
    server = lab.start(PYTHON, "-S", "app.py", port, EEG_TAGS="zone=b")
    wait_for_port(port)
    client = socket.create_connection(("127.0.0.1", port))
    for turn in 1, 2, 3:
        shipper = fleet.start_shipper("--follow", *["--again"] * (turn == 3), lab.trace)
        for word in [b"quote"] * 10 + [b"audit"]:
            client.send(word), client.recv(9)
        wait_until(lambda n=11 * turn: fleet.count("requests") >= n, "the requests")
        shipper.kill()
        lab.finish(shipper, status=None)
    server.kill()
    lab.finish(server, status=None)
    fleet.ship(lab.trace)
    causes = [
        (r["function"], r["running_ns"], r["requests"]) for r in fleet.ask("causes")
    ]
    assert causes == [("quote", 0, 30), ("audit", 0, 3)]
    first = fleet.ask("causes-by-tag")[0]
    assert (first["key"], first["value"], first["function"]) == ("zone", "b", "quote")
    assert first["total_ns"] >= 30 * 20e6
    fleet.ship("--database=bare", "--no-requests", lab.trace)
    assert fleet.count(database="bare") and not fleet.count("requests", database="bare")


def test_a_shipper_that_is_told_to_stop_first_sends_what_is_there(lab, fleet):
    port = free_port()
    (lab.folder / "app.py").write_text(SLOW_SERVER)
    server = lab.start(PYTHON, "-S", "app.py", port)
    wait_for_port(port)
    shipper = fleet.start_shipper("--follow", lab.trace)
    wait_until(fleet.count, "the first events")
    with socket.create_connection(("127.0.0.1", port)) as client:
        for _ in range(5):
            client.send(b"quote"), client.recv(9)
    wait_until(lambda: len(lab.dump().named("recv")) == 6, "the client's goodbye")
    server.kill()
    lab.finish(server, status=None)
    shipper.terminate()
    lab.finish(shipper)
    assert fleet.count("requests") == 5 and fleet.ask(CENSUS) == embedded(lab, CENSUS)
