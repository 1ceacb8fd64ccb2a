# SPDX-License-Identifier: Apache-2.0
"""Described traces, with the exact edges, path and finding that each must give.

A file of tests/described/ has parts that start `== NAME [OPTION...]`. The first is the
trace, as described.py reads it. Each other is what that question must answer.
"""

import json
import re

import pytest
from described import Described
from harness import ROOT, functions

pytestmark = pytest.mark.tools

FILES = sorted((ROOT / "tests/described").glob("*.txt"))


def parts_of(file):
    _, *parts = re.split(r"^== ", file.read_text(), flags=re.M)
    return [
        (part.split("\n")[0].split(), part.partition("\n")[2].strip()) for part in parts
    ]


def ms(ns):
    return f"{ns / 1e6:g}"


def edges(lab, names, *options):
    lines = [
        json.loads(line)
        for line in lab.tool("dump", "--json", *options, lab.trace).stdout.splitlines()
    ]
    said = {
        e["id"]: f"{names[e['tid']]} {ms(e['ts'])} {e['name']}"
        for e in lines
        if "id" in e
    }
    return [
        f"{said[link['from']]} -> {said[link['to']]}"
        + f" ({link['evidence']})" * (link["evidence"] != "observed")
        for link in lines
        if link["kind"] == "link" and "thread_start" not in said[link["to"]]
    ]


def path(lab, names, *options):
    found = lab.section("path", *options)
    causes = found["causes"]
    return [
        " ".join(
            [
                names[step["tid"]],
                f"{ms(step['ts'])}-{ms(step['ts'] + step['dur'])}",
                causes[step["cause"]]["state"],
                *functions(causes[step["cause"]])[:1],
            ]
        )
        for step in found["chain"]
    ]


def stuck(lab, names, *options):
    return sorted(
        f"{names[thread['tid']]} {ms(thread['ns'])} {thread['name'] or 'running'}"
        + (f" for {names[thread['waits_for']['tid']]}" if thread["waits_for"] else "")
        + " hung" * thread["hung"]
        for thread in lab.section("stuck", *options)["threads"]
    )


def locks(lab, names, *options):
    return [
        f"{ms(lock['wait_ns'])} in {functions(lock['waiters'][0])[0]}, held by "
        + ", ".join(
            f"{names[holder['tid']]} in {functions(holder)[0]}"
            for holder in lock["holders"]
        )
        for lock in lab.section("locks", *options)["locks"]
    ]


def whatif(lab, _, *options):
    found = lab.section("whatif", *options)
    return [f"{ms(found['before_ns'])} -> {ms(found['after_ns'])}"]


def finding(lab, _, *options):
    return [lab.section("summary", *options)["findings"][0]["text"]]


def requests(lab, _, *options):
    trees = lab.section("requests", *options)["requests"]
    return [
        f"{ms(tree['ts'])}-{ms(tree['ts'] + tree['dur'])} queued {ms(tree['queued_ns'])}"
        for tree in sorted(trees, key=lambda tree: tree["id"])
    ]


QUESTIONS = {
    each.__name__: each
    for each in (edges, path, stuck, locks, whatif, finding, requests)
}


@pytest.mark.parametrize("stored", [False, True], ids=["built", "stored"])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_described_trace_gives_its_answers(lab, file, stored):
    (_, text), *questions = parts_of(file)
    names = Described(text).write(lab.trace).names
    if stored:
        lab.tool("merge", "-o", "run.eeg", lab.trace)
        lab.trace = lab.folder / "run.eeg"
    assert questions
    for (name, *options), expected in questions:
        expected = " ".join(expected.split()) if name == "finding" else expected
        lines = [" ".join(line.split()) for line in expected.splitlines()]
        assert QUESTIONS[name](lab, names, *options) == lines, name


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_every_tool_names_the_same_waker(lab, file):
    Described(parts_of(file)[0][1]).write(lab.trace)
    dump = lab.dump()
    pairs = sorted((a["id"], b["id"]) for _, a, b in dump.all_links)
    rows = json.loads(
        lab.tool("query", "--json", lab.trace, "SELECT * FROM links").stdout
    )
    assert sorted((row["from"], row["to"]) for row in rows) == pairs
    lab.tool("view", "--html", "page.html", lab.trace)
    drawn = re.findall(
        r'"from":(\d+),"to":(\d+),"from_thread"', (lab.folder / "page.html").read_text()
    )
    assert sorted((int(a), int(b)) for a, b in drawn) == pairs
    chrome = json.loads(lab.tool("export", "-f", "chrome", "-o", "-", lab.trace).stdout)
    assert sum(event["ph"] == "f" for event in chrome["traceEvents"]) == len(pairs)

    for _, waker, wait in dump.all_links:
        if wait["ts"] < waker["ts"] and wait["dur"]:
            then = lab.section("stuck", "--to", f"{waker['ts']}ns")["threads"]
            (waiter,) = (thread for thread in then if thread["tid"] == wait["tid"])
            assert waiter["waits_for"]["tid"] == waker["tid"], wait

    def awaited(threads):
        return {t["tid"]: t["waits_for"]["tid"] for t in threads if t["waits_for"]}

    top = json.loads(lab.tool("top", "--once", "--json", lab.trace).stdout)
    assert awaited(top["threads"]) == awaited(lab.section("stuck")["threads"])


@pytest.mark.parametrize(
    "typed",
    [
        "fetch=50%",
        " fetch = 50 % ",
        "fetch()=50.0%",
        "Db::fetch (job.py:1)=50%",
        "fetch=50%, log=1%",
    ],
)
def test_a_share_as_people_type_it(lab, typed):
    Described(
        "job 0 usleep in log\njob 0-100 usleep in app::Db::fetch(int,char)\njob 100 exit"
    ).write(lab.trace)
    assert lab.section("whatif", "--faster", typed)["after_ns"] == 50e6


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("whatif", 2, "goes with --without or --faster"),
        ("path --without fetch", 2, "goes with --without or --faster"),
        ("whatif --faster fetch", 2, "not FUNCTION=N%"),
        ("whatif --faster fetch=2", 2, "not FUNCTION=N%"),
        ("whatif --faster fetch=150%", 2, "not FUNCTION=N%"),
        ("whatif --faster fetch=nan%", 2, "not FUNCTION=N%"),
        (
            "whatif --without fetc",
            1,
            "fetc: no stack in the trace has that function; there is fetch",
        ),
    ],
)
def test_a_what_if_that_makes_no_sense_is_refused(lab, words, status, message):
    Described("job 0-100 usleep in fetch\njob 100 exit").write(lab.trace)
    assert (
        message in lab.tool("report", *words.split(), lab.trace, status=status).stderr
    )
