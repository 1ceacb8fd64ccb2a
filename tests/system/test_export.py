# SPDX-License-Identifier: Apache-2.0
"""eeg-export, against each format's own schema or a real consumer."""

import base64
import csv
import json
import os
import re
import sqlite3
from collections import Counter

import pytest
from collector import Collector
from harness import BUILD, PROGRAMS, ROOT, functions, lacking, need
from services import flatten, run_shop

pytestmark = pytest.mark.tools

FORMATS = "perfetto", "chrome", "otlp", "pprof", "folded", "csv", "sqlite"
HOSTILE = "=cmd|' /C calc'!A0;@SUM(1)\n\"\udcff"


@pytest.fixture
def dump(lab):
    lab.run(PROGRAMS / "wakeups")
    lab.run(PROGRAMS / "annotated", EEG_HOST=HOSTILE, EEG_TAGS="+key=-value")
    return lab.dump()


def export(lab, form, *options):
    lab.tool("export", "-f", form, "-o", "out", *options, lab.trace)
    return lab.folder / "out"


def decode(lab, form, file):
    python = BUILD / "consumers/bin/python"
    if not python.exists():
        lacking("the schemas (sh tests/consumers/install.sh build)")
    script = ROOT / "tests/consumers/decode.py"
    return json.loads(lab.run(python, script, form, file, traced=False).stdout)


def test_chrome_json_has_every_event_and_flows_inside_their_slices(lab, dump):
    trace = json.loads(export(lab, "chrome").read_text())
    slices = {
        e["args"]["id"]: e for e in trace["traceEvents"] if "id" in e.get("args", {})
    }
    for event in dump.events:
        made, stack = slices[event["id"]], []
        assert (made["name"], round(made["ts"] * 1000), round(made["dur"] * 1000)) == (
            event["name"],
            event["ts"],
            event["dur"],
        )
        frame = made.get("sf")
        while frame:
            stack.append(trace["stackFrames"][str(frame)]["name"])
            frame = trace["stackFrames"][str(frame)].get("parent")
        assert stack == functions(event)
    ends = [event for event in trace["traceEvents"] if event["ph"] in "sf"]
    linked = [slices[event["id"]] for link in dump.all_links for event in link[1:]]
    assert len(ends) == len(linked) > 20
    for end, made in zip(ends, linked):
        assert (
            end["tid"] == made["tid"]
            and 0 <= end["ts"] - made["ts"] <= max(made["dur"], 1e-3) + 1e-4
        )


def spans_of(message):
    for resource in message["resource_spans"]:
        about = {
            each["key"]: [*each["value"].values()][0]
            for each in resource["resource"]["attributes"]
        }
        for span in resource["scope_spans"][0]["spans"]:
            yield (
                span
                | about
                | {
                    each["key"]: [*each["value"].values()][0]
                    for each in span["attributes"]
                }
            )


@pytest.mark.slow
def test_otlp_has_each_tree_as_a_trace_in_a_file_or_over_http(lab):
    run_shop(lab, count=800, EEG_ENABLE="protocols")
    spans = list(spans_of(decode(lab, "otlp", export(lab, "otlp"))))
    by_id = {span["span_id"]: span for span in spans}
    trees = lab.section("requests")["requests"]
    assert len(by_id) == len(spans) == 2 * len(list(flatten(trees)))

    def ancestry(span):
        parent = by_id.get(span.get("parent_span_id"))
        assert not parent or parent["trace_id"] == span["trace_id"]
        return [
            *(ancestry(parent) if parent else []),
            (span["host.name"], span["kind"][10:]),
        ]

    hops = "client", "front", "front", "app", "app", "store"
    whole = list(zip(hops, ["CLIENT", "SERVER"] * 3))
    assert sum(ancestry(span) == whole for span in spans) >= 0.95 * 1600
    assert {base64.b64decode(span["trace_id"]).hex() for span in spans} == {
        tree["trace_id"] for tree in trees
    }
    shop = next(s for s in spans if s["service.name"] == "shop" and "url.path" in s)
    assert (shop["name"], shop["http.response.status_code"], shop["eeg.tag.zone"]) == (
        "GET /item/{id}",
        "200",
        "b",
    )
    assert (
        abs(int(shop["start_time_unix_nano"]) / 1e9 - lab.files()[0].stat().st_mtime)
        < 600
    )

    collector = Collector((503, b""), (200, b""))
    lab.tool(
        "export",
        "-f",
        "otlp",
        "-o",
        collector.url,
        lab.trace,
        OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20key",
    )
    assert len(collector.posts) > 2
    assert (
        b"".join(body for *_, body in collector.posts[1:])
        == (lab.folder / "out").read_bytes()
    )
    path, headers, _ = collector.posts[0]
    assert (path, headers["Content-Type"], headers["Authorization"]) == (
        "/v1/traces",
        "application/x-protobuf",
        "Bearer key",
    )
    sampled = Counter(
        span["trace_id"]
        for span in spans_of(decode(lab, "otlp", export(lab, "otlp", "--sample=10%")))
    )
    assert (
        0 < len(sampled) < 200
        and sampled.items() <= Counter(span["trace_id"] for span in spans).items()
    )


@pytest.mark.slow
def test_otlp_has_a_programs_own_spans_or_else_its_events(lab, dump):
    spans = list(spans_of(decode(lab, "otlp", export(lab, "otlp"))))
    assert Counter(span["name"] for span in spans)["render"] == 2
    assert "ada" in [span.get("customer") for span in spans]
    spans = list(spans_of(decode(lab, "otlp", export(lab, "otlp", "--table=events"))))
    assert Counter(span["name"] for span in spans) == Counter(
        e["name"] for e in dump.events if e["kind"] != "sample"
    )
    names = {span["span_id"]: span["name"] for span in spans}
    assert {
        names[span["parent_span_id"]] for span in spans if span["name"] == "header"
    } == {"render"}


def folded(lab, *options):
    lines = export(lab, "folded", *options).read_text().splitlines()
    stacks = {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in lines}
    assert len(stacks) == len(lines)
    return stacks


def test_folded_stacks_weigh_calls_waiting_or_running(lab, dump):
    calls = [event for event in dump.events if event["kind"] == "call"]
    stacks, waiting = folded(lab), folded(lab, "--weight=waiting")
    assert sum(stacks.values()) == sum(call["dur"] for call in calls)
    (nap,) = (
        stack
        for stack in stacks
        if stack.startswith("annotated;") and stack.endswith(";main;serve;usleep")
    )
    assert waiting[nap] == stacks[nap] >= 4e6 and not any(
        "pthread_create" in stack for stack in waiting
    )
    lab.trace = lab.folder / "spin"
    lab.record(
        "sh",
        "-c",
        "i=0; while [ $i -lt 300000 ]; do i=$((i+1)); done",
        EEG_DISABLE="samples",
    )
    samples = sum(event["name"] == "sample" for event in lab.dump().events)
    running = sum(folded(lab, "--weight=running").values())
    assert running == samples * (10**9 // 499) if samples else running > 0


@pytest.mark.slow
def test_pprof_and_flamegraph_read_the_profiles(lab, dump):
    total = sum(event["dur"] for event in dump.events if event["kind"] == "call")
    words = (
        need("go"),
        "tool",
        "pprof",
        "-unit=ns",
        "-nodefraction=0",
        "-top",
        "-lines",
        export(lab, "pprof"),
    )
    result = lab.run(*words, traced=False, HOME=lab.folder)
    assert f"Total samples = {total}ns" in result.stdout and not result.stderr
    assert re.search(r"serve \S+annotated.c:\d+", result.stdout)
    script = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
    if not os.path.exists(script):
        lacking("flamegraph.pl (tools/deps.sh all)")
    result = lab.run("perl", script, export(lab, "folded"), traced=False)
    assert f"all ({total:,} samples, 100%)" in result.stdout and not result.stderr


def test_csv_has_the_dumps_fields_and_no_formula(lab, dump):
    with export(lab, "csv").open(newline="") as file:
        rows = {int(row["id"]): row for row in csv.DictReader(file)}
    for event in dump.events:
        row = rows[event["id"]]
        for field in "kind", "name", "pid", "tid", "ts", "dur", "bytes":
            assert row[field] == str(event.get(field, ""))
        assert row["stack"] == " < ".join(functions(event))
        assert json.loads(row["args"]).keys() <= event.keys()
    for table in "events", "tags", "requests", "hosts", "processes", "links":
        text = export(lab, "csv", "--table", table).read_text()
        assert text.count("\n") > 1
        for delimiter in ",;":
            for row in csv.reader(text.splitlines(), delimiter=delimiter):
                assert not [cell for cell in row if re.match(r"\s*([=+@]|-\D)", cell)]


def test_sqlite_has_the_dumps_events_and_links(lab, dump):
    database = sqlite3.connect(export(lab, "sqlite"))
    database.row_factory = sqlite3.Row
    assert database.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    rows = {row["id"]: row for row in database.execute("SELECT * FROM events")}
    assert len(rows) == len(dump.events + dump.marks)
    for event in dump.events:
        row = dict(rows[event["id"]])
        row |= json.loads(row["args"]) | {"stack": json.loads(row["stack"])}
        assert {field: row.get(field, True) for field in event} == event
    links = database.execute('SELECT type, "from", to_id FROM links').fetchall()
    assert [tuple(link) for link in links] == [
        (kind, one["id"], other["id"]) for kind, one, other in dump.all_links
    ]


@pytest.mark.slow
def test_every_output_carries_the_reports_diagnostics(lab):
    lab.run(PROGRAMS / "annotated")
    lab.run(BUILD / "tests/bench/mutex", 100000)
    lab.run("sh", "-c", "env -u LD_PRELOAD true; true")
    lacks = lab.report()["lacks"]
    pairs = [(lack["kind"], lack["text"]) for lack in lacks]
    texts = [text for _, text in pairs]
    assert "folded" in dict(pairs) and len(pairs) > 2
    for section in (
        "path",
        "locks",
        "stuck",
        "functions",
        "requests",
        "devices",
        "steps",
    ):
        found = [lack["text"] for lack in lab.section(section)["lacks"]]
        assert set(found) >= set(texts), section
    rows = lab.tool("query", "--json", lab.trace, "SELECT * FROM lacks").stdout
    assert [(row["kind"], row["text"]) for row in json.loads(rows)] == pairs
    table = csv.reader(export(lab, "csv", "--table=lacks").read_text().splitlines())
    assert [tuple(row) for row in table][1:] == pairs
    assert (
        list(sqlite3.connect(export(lab, "sqlite")).execute("SELECT * FROM lacks"))
        == pairs
    )
    for resource in decode(lab, "otlp", export(lab, "otlp"))["resource_spans"]:
        (attribute,) = resource["scope_spans"][0]["scope"]["attributes"]
        values = attribute["value"]["array_value"]["values"]
        assert [value["string_value"] for value in values] == texts
    words = need("go"), "tool", "pprof", "-comments", export(lab, "pprof")
    assert lab.run(*words, traced=False, HOME=lab.folder).stdout.splitlines() == texts


@pytest.mark.parametrize("form", FORMATS)
def test_a_failed_export_says_why_and_leaves_the_old_file(lab, form):
    lab.run(PROGRAMS / "annotated")
    (lab.folder / "out").write_text("old")
    assert (
        "No space"
        in lab.tool("export", "-f", form, "-o", "/dev/full", lab.trace, status=1).stderr
    )
    lab.tool("export", "-f", form, "-o", "out", "--pid=1", lab.trace, status=1)
    assert (lab.folder / "out").read_text() == "old"
    assert (
        "overwritten"
        in lab.tool(
            "export", "-f", form, "-o", lab.files()[0], lab.trace, status=1
        ).stderr
    )


@pytest.mark.parametrize(
    "words",
    [
        "-f xml -o x",
        "-f csv",
        "-o x",
        "-f csv -o x --weight=running",
        "-f chrome -o http://localhost:1",
        "-f csv -o x --sample=1%",
        "-f otlp -o http://me:secret@localhost:1",
    ],
)
def test_options_that_do_not_fit_are_refused(lab, words):
    assert "secret" not in lab.tool("export", *words.split(), status=2).stderr
