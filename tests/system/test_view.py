# SPDX-License-Identifier: Apache-2.0
"""eeg-view's server, held against eeg-dump and eeg-report."""

import json
import re
import socket
from itertools import accumulate

import pytest
from browser import Server, groups_of
from faults import FAULTS, start_server
from harness import BUILD, PROGRAMS, free_port, functions

pytestmark = pytest.mark.tools

SWITCH_LANE, PATH_LANE = 32, 33


def record_pair(lab, **settings):
    server, address = start_server(lab, "server", **settings)
    lab.run(
        FAULTS, "client", address, EEG_HOST="node1", EEG_TAGS="role=client", **settings
    )
    lab.finish(server)
    lab.tool("merge", "-o", "run.eeg", lab.trace)


def thread_rows(outline):
    return [f"t{thread['id']}" for thread in outline["threads"]]


def drawn_in(dump):
    """A silence says how much of it was off the CPU, but not when, and so has no shape."""
    return [e for e in dump.events + dump.marks if "running_ns" not in e]


def singles_in(tile, wanted=lambda lane: lane != PATH_LANE):
    lanes = [lane for row in tile["rows"].values() for lane in row]
    return [
        e for one in lanes if wanted(one["lane"]) for e in groups_of(one["events"], 6)
    ]


def test_events_links_and_findings_are_those_of_the_other_tools(lab):
    record_pair(lab)
    server, dump = Server(lab, "run.eeg"), lab.dump("run.eeg")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", server.url)
    outline, study = server.ask("outline"), server.study()
    report, path = lab.report("run.eeg"), lab.report("path", "run.eeg")
    assert outline["hosts"] == report["hosts"] and study["lacks"] == report["lacks"]
    for name, theirs in ("findings", report), ("causes", path):
        assert [f["text"] for f in study[name]] == [f["text"] for f in theirs[name]]

    tile = server.tile(["k0", *thread_rows(outline)], 0, outline["to"])
    events = {e["id"]: (e["ts"], e["dur"]) for e in drawn_in(dump)}
    assert {e[5]: (e[0], e[1]) for e in singles_in(tile)} == events
    steps = groups_of(tile["rows"]["k0"][0]["events"], 6)
    assert [(s[0], s[1], s[4]) for s in steps] == [
        (step["ts"], step["dur"], step["cause"]) for step in path["chain"]
    ]
    links = {(one["id"], other["id"]) for _, one, other in dump.all_links}
    assert {(arrow["from"], arrow["to"]) for arrow in tile["arrows"]} == links
    for send, receive in dump.links:
        event = server.ask("event", id=receive["id"])
        assert receive.items() <= event.items()
        (link,) = (link for link in event["links"] if link["to"] == event["id"])
        assert link["from"] == send["id"] and link == server.ask(
            "cause", id=event["id"]
        )
        assert link["type"] == ("queued" if send["ts"] < receive["ts"] else "message")

    start, end = outline["to"] // 3, outline["to"] // 2
    part = lab.report("path", f"--from={start}ns", f"--to={end}ns", "run.eeg")
    study = server.study(range_from=start, range_to=end)
    assert [c["ns"] for c in study["causes"]] == [c["ns"] for c in part["causes"]]
    assert max(flame["ns"] for flame in study["flames"]) <= 2 * (end - start)
    server.stop()


def test_a_search_visits_every_match_in_either_direction(lab):
    record_pair(lab)
    server = Server(lab, "run.eeg")
    events = lab.dump("run.eeg").events
    wanted = [e for e in events if any("planted" in name for name in functions(e))]
    assert len(wanted) > 2
    for backwards, order in enumerate([wanted, wanted[::-1]]):
        at = {"ts": backwards << 50, "id": 0}
        for event in [*order, {"id": 0, "ts": 0}]:
            found = server.ask("search", text="PLANTED", backwards=backwards, **at)
            assert found["id"] == event["id"]
            at = {"ts": event["ts"], "id": event["id"]}
    assert server.ask("search", text="no such name") == {"sites": [], "id": 0}


@pytest.mark.parametrize("damage", ["none", "cut"])
def test_a_wide_zoom_is_small_and_accounts_for_every_event(lab, damage):
    sizes = "hosts=2", "links=1", "locks=3", "rounds=150000"
    lab.run(BUILD / "tests/generate", lab.trace, *sizes, traced=False)
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    if damage == "cut":
        whole = (lab.folder / "run.eeg").read_bytes()
        (lab.folder / "run.eeg").write_bytes(whole[:-2000])
    server = Server(lab, "run.eeg")
    outline = server.ask("outline")
    assert ("cut short" in str(outline["lacks"])) == (damage == "cut")
    tile = server.tile(thread_rows(outline), 0, outline["to"], columns=1)
    lanes = [lane for row in tile["rows"].values() for lane in row]
    cells = [c for one in lanes if one["lane"] == 0 for c in groups_of(one["cells"], 5)]
    count = sum(cell[4] for cell in cells) + len(singles_in(tile))
    # Beside the calls, each of the two processes has a mark for its end.
    assert count == lab.report("run.eeg").counts.total() + 2 and tile["blur_ns"] > 0
    assert (
        len(json.dumps(server.tile(thread_rows(outline), 0, outline["to"]))) < 200_000
    )
    narrow = server.tile(thread_rows(outline), 500_000_000, 500_100_000)
    ids = {e["id"] for e in lab.dump("--from=500ms", "--to=500100us", "run.eeg").events}
    assert ids and ids <= {e[5] for e in singles_in(narrow)} and not narrow["blur_ns"]


def switches_that_end_a_known_turn(dump):
    """Where a switch is a thread's first event, nothing says when its turn began."""
    since = {}
    for event in sorted(dump.events + dump.marks, key=lambda event: event["ts"]):
        began = since.setdefault(event["tid"], event["ts"])
        if event["kind"] == "offcpu":
            since[event["tid"]] = event["ts"] + event["dur"]
            if began < event["ts"]:
                yield event


def test_spans_nest_in_lanes_and_cpus_have_rows(lab):
    lab.record(PROGRAMS / "probed", "nesting", EEG_PROBE="f_*")
    lab.record(FAULTS, "slow_holder")
    server, dump = Server(lab), lab.dump()
    outline = server.ask("outline")
    tile = server.tile(thread_rows(outline), 0, outline["to"], columns=4096)
    lanes = {
        event[5]: depth
        for depth in range(SWITCH_LANE)
        for event in singles_in(tile, depth.__eq__)
    }
    spans = [event for event in dump.events if event["kind"] == "span"]
    depths = [
        sum(other["ts"] + other["dur"] > span["ts"] for other in spans[:index])
        for index, span in enumerate(spans)
    ]
    assert max(depths) > 1 and [lanes[span["id"]] for span in spans] == depths
    switches = {switch["cpu"] for switch in switches_that_end_a_known_turn(dump)}
    assert outline["cpus"][1] == max(switches, default=-1) + 1
    for cpu in switches:
        tile = server.tile([f"c1.{cpu}"], 0, outline["to"])
        for ts, dur, *_, event_id in singles_in(tile)[:20]:
            switch = server.ask("event", id=event_id)
            assert (switch["cpu"], switch["ts"]) == (cpu, ts + dur)


def test_only_the_tokens_holder_is_served_and_only_the_trace(lab):
    lab.run(PROGRAMS / "stacks", 1)
    port = free_port()
    server = Server(lab, "--port", port, lab.trace)
    home = server.address.path
    assert server.address.port == port and "<canvas" in server.fetch(home)[1]
    wrong = home[:-2] + "01"[home[-2] == "0"] + "/"
    for path in "/", "/api/outline", "/main.js", wrong, wrong + "api/outline":
        status, text = server.fetch(path)
        assert status == 403 and home.strip("/") not in text
    for host in "example.com", "127.0.0.1.example.com", "localhost:80@example.com", "":
        assert server.fetch(home, Host=host)[0] == 403
    assert server.fetch(home, Host="localhost:9")[0] == 200
    assert server.fetch(home[:-1])[0] == 301 and server.fetch(home, "POST")[0] == 405
    for path in "../../etc/passwd", "%2e%2e/trace", "trace", "api/", "types.js":
        assert server.fetch(home + path)[0] == 404
    for query in (
        "tile?rows=t999",
        "tile?columns=9999",
        "tile?rows=x1",
        "event?id=x",
        "search",
    ):
        assert server.fetch(f"{home}api/{query}")[0] == 400
    assert server.ask("event", id=10**12) is None
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))
    error = lab.tool("view", "--port", port, lab.trace, status=1).stderr
    assert f"127.0.0.1:{port}: Address already in use" in error
    server.stop()


def test_mistakes_are_refused_and_nothing_is_overwritten(lab):
    lab.run(PROGRAMS / "stacks", 1)
    assert "No such file" in lab.tool("view", "absent", status=1).stderr
    assert "--port" in lab.tool("view", "--port=65536", lab.trace, status=2).stderr
    assert "ends at" in lab.tool("view", "--from=1h", lab.trace, status=1).stderr
    before = lab.files()[0].read_bytes()
    lab.tool("view", "--html", lab.files()[0], lab.trace, status=1)
    assert lab.files()[0].read_bytes() == before
    assert (
        "No space" in lab.tool("view", "--html=/dev/full", lab.trace, status=1).stderr
    )


def test_a_saved_page_holds_only_what_was_selected(lab):
    record_pair(lab)
    window = "--host=node1", "--from=100ms", "--to=200ms", "run.eeg"
    page = lab.tool("view", "--html=-", *window).stdout
    data = json.loads(re.search(r'application/json">(.*)</script>', page, re.S)[1])
    dump = lab.dump(*window)
    assert list(accumulate(e["id"] for e in data["events"])) == sorted(
        e["id"] for e in dump.events + dump.marks
    )
    assert not re.search(r'(src|href)="(?!data:)', page)
