# SPDX-License-Identifier: Apache-2.0
"""Both timeline exports, as Perfetto's trace processor reads them."""

import re
from collections import Counter

import pytest
from harness import PROGRAMS, functions
from perfetto_page import Perfetto
from test_export import decode, export
from test_opencl import POCL

pytestmark = [pytest.mark.slow, pytest.mark.tools]

NOTES = """(SELECT s.id FROM slice s JOIN track t ON t.id = s.track_id
    LEFT JOIN thread_track h ON h.id = t.id LEFT JOIN thread USING (utid)
    WHERE coalesce(thread.name, t.name) LIKE '{}%')"""
PATH, LACKS = NOTES.format("Critical path"), NOTES.format("What the trace lacks")
EVENTS = f"slice WHERE category != 'link' AND id NOT IN {PATH} AND id NOT IN {LACKS}"
STACK = "coalesce(extract_arg(arg_set_id, 'debug.stack'), extract_arg(arg_set_id, 'args.stack'))"


@pytest.fixture(scope="module")
def perfetto():
    made = Perfetto()
    yield made
    made.close()


@pytest.fixture(params=["perfetto", "chrome"])
def load(request, lab, perfetto):
    def load():
        perfetto.open(export(lab, request.param))
        faults = "SELECT name FROM stats WHERE value AND severity != 'info'"
        assert not perfetto.rows(faults)
        return perfetto.rows

    return load


def names_in(stack):
    return [
        re.sub(r" \([^ ]*:\d+\)$", "", each)
        for each in (stack or "").split(" < ")
        if each
    ]


def test_every_event_has_its_stack_and_every_arrow_its_direction(lab, load):
    lab.run(PROGRAMS / "wakeups")
    lab.run(PROGRAMS / "opencl", EEG_DISABLE="pthread,memcpy,file", **POCL)
    lab.record(PROGRAMS / "annotated")
    dump, rows = lab.dump(), load()
    slices = rows(f"SELECT name, ts, dur, {STACK} FROM {EVENTS}")
    assert Counter((*each[:3], *names_in(each[3])) for each in slices) == Counter(
        (e["name"], e["ts"], e["dur"], *functions(e)) for e in dump.events + dump.marks
    )
    assert {kind for kind, *_ in dump.all_links} == {"message", "wakeup", "launch"}
    # In JSON a flow leaves the innermost slice, as of a call in pthread_once's routine.
    wakers = {(one["name"], one["ts"]) for _, one, _ in dump.all_links}
    arrows = [
        arrow[2:] if arrow[2:4] in wakers else arrow[:2] + arrow[4:]
        for arrow in rows(
            """SELECT around.name, around.ts, waker.name, waker.ts, mark.ts, waiter.ts
            FROM flow JOIN slice waker ON waker.id = slice_out
            JOIN slice mark ON mark.id = slice_in
            LEFT JOIN slice around ON around.id = waker.parent_id
            LEFT JOIN slice waiter ON waiter.id = mark.parent_id"""
        )
    ]
    assert Counter(arrow[:2] for arrow in arrows) == Counter(
        (one["name"], one["ts"]) for _, one, _ in dump.all_links
    )
    assert all(start <= end for _, start, end, _ in arrows)
    reached = {(start, waiter) for _, start, _, waiter in arrows}
    blocked = [
        (a["ts"], b["ts"])
        for _, a, b in dump.all_links
        if b["kind"] == "call" and b["ts"] < a["ts"] < b["ts"] + b["dur"]
    ]
    assert len(blocked) > 10 and reached >= set(blocked)


def test_an_arrow_that_spans_very_many_events_is_kept(lab, load):
    script = """
        import os
        out, into = os.pipe()
        os.write(into, b"x")
        for _ in range(70000):
            os.write(into, b"")
        os.read(out, 1)
    """
    lab.python(script, EEG_DISABLE="pthread,memcpy,python")
    ((send, receive),) = lab.dump().links
    ((start, end),) = load()(
        """SELECT a.ts, b.ts FROM flow JOIN slice a ON a.id = slice_out
        JOIN slice b ON b.id = slice_in"""
    )
    assert start == send["ts"] and 0 <= end - receive["ts"] <= receive["dur"]


JOB = """
    static void *fetch(void *unused) { usleep(200000); return unused; }
    __attribute__((noinline)) static void add_up(void) { for (volatile int i = 0; i < 200000000; i++); }
    int main(void) {
        pthread_t thread;
        pthread_create(&thread, NULL, fetch, NULL);
        pthread_join(thread, NULL);
        add_up();
        return system("env -u LD_PRELOAD true");
    }"""


def test_the_path_the_samples_and_what_is_lacking_are_there(lab, load):
    lab.run(lab.compile(JOB))
    rows, path = load(), lab.section("path")
    causes = rows(f"SELECT name, sum(dur) FROM slice WHERE id IN {PATH} GROUP BY 1")
    assert sum(ns for _, ns in causes) == sum(cause["ns"] for cause in path["causes"])
    assert dict(causes)["sleeping in fetch (job.c:3)"] >= 200e6
    lacks = rows(f"SELECT category, name FROM slice WHERE id IN {LACKS} ORDER BY id")
    assert (
        lacks == [(lack["kind"], lack["text"]) for lack in lab.report()["lacks"]] != []
    )
    stacks = rows(f"SELECT {STACK} FROM slice WHERE category = 'sample'")
    assert sum(names_in(stack)[:2] == ["add_up", "main"] for (stack,) in stacks) > 5


def test_samples_make_a_flame_graph(lab, perfetto):
    lab.run(lab.compile(JOB))
    file = export(lab, "perfetto")
    assert decode(lab, "perfetto", file)["packet"]
    perfetto.open(file)
    samples = perfetto.rows(
        """SELECT tid, ts, frame.name FROM perf_sample JOIN thread USING (utid)
        JOIN stack_profile_callsite site ON site.id = callsite_id
        JOIN stack_profile_frame frame ON frame.id = site.frame_id"""
    )
    expected = [
        (e["tid"], e["ts"], functions(e)[0])
        for e in lab.dump().named("sample")
        if functions(e)
    ]
    assert sorted(samples) == sorted(expected) and len(samples) > 5
