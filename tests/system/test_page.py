# SPDX-License-Identifier: Apache-2.0
"""eeg-view's page, used with the mouse and keys in headless Chromium."""

import math
import re
import shutil

import pytest
from browser import Page, Server
from described import Described
from harness import BUILD, PROGRAMS, wait_until
from services import run_shop
from test_opencl import POCL
from test_view import record_pair

pytestmark = pytest.mark.slow

ENTER, ESCAPE, SHIFT = "\ue007", "\ue00c", 8


@pytest.fixture(scope="module")
def chromium():
    page = Page()
    yield page
    page.driver.quit()


@pytest.fixture
def page(chromium, lab):
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.errors() == []


class Pair:
    """A client, and a server that is slow to answer it."""

    def __init__(self, lab, saved):
        # A chance sample would make its row taller.
        record_pair(lab, EEG_DISABLE="samples")
        self.dump, self.server = lab.dump("run.eeg"), Server(lab, "run.eeg")
        self.url = self.server.url
        if saved:
            lab.tool("view", "--html", "bug.html", "run.eeg")
            self.url = (lab.folder / "bug.html").as_uri()
        self.reply, self.wait = max(
            self.dump.links[1:],
            key=lambda link: (link[1]["host"] == "node1", link[1]["dur"]),
        )

    def point_in(self, page, event):
        row = self.server.ask("event", id=event["id"])["row"]
        return page.x_of(event["ts"] + event["dur"] / 2), page.y_of(row)

    def around(self, event):
        return {
            "from": event["ts"] - event["dur"],
            "to": event["ts"] + 2 * event["dur"],
        }


@pytest.fixture(params=["served", "saved"])
def pair(lab, request):
    return Pair(lab, request.param == "saved")


def test_the_first_screen_answers_and_a_finding_leads_there(lab, page, pair):
    page.open(pair.url, theme="light")
    assert page.text(".finding").split("\n") == [
        finding["text"] for finding in lab.report("run.eeg")["findings"]
    ]
    labels = page.text(".label")
    assert "role=client" in labels and "clock ±" in labels and "node2" in labels
    assert (
        "wake-up" in page.text("#legend") and "lacks" in page.text("#answers").lower()
    )
    whole = page.length()
    page.click_on(".finding")
    middle = (page.state()["from"] + page.state()["to"]) / 2
    (nap,) = (
        event
        for event in pair.dump.events
        if event["stack"]
        and "planted" in event["stack"][0]["function"]
        and event["ts"] < middle < event["ts"] + event["dur"]
    )
    assert page.length() < min(whole, 3 * nap["dur"])
    x, y = pair.point_in(page, nap)
    assert page.colour_at(x, y - 6) == "#cc79a7"
    assert page.colour_at(x, page.box("#path-label")["top"]) == "#cc79a7"
    paper = page.run("return getComputedStyle(document.body).backgroundColor")
    page.click_on("#theme")
    assert page.state()["theme"] == "dark"
    assert page.run("return getComputedStyle(document.body).backgroundColor") != paper


def test_zooming_and_moving_keep_the_url_up_to_date(page, pair):
    page.open(pair.url)
    whole, start = page.length(), page.state()["from"]
    # The mouse is at a whole pixel.
    x, y = 700, page.box("#scroller")["top"] + 40
    ts = start + whole * (x - page.x_of(start)) / (
        page.x_of(start + whole) - page.x_of(start)
    )
    page.mouse("Wheel", x, y, deltaX=0, deltaY=-1000)
    page.wait_for_state(lambda state: state["to"] - state["from"] < whole / 5)
    assert page.x_of(ts) == pytest.approx(x, abs=2)
    page.drag((900, y), (800, y))
    assert page.x_of(ts) == pytest.approx(x - 100, abs=2)
    for key, field, sign in (
        ("a", "from", -1),
        ("d", "from", 1),
        ("w", "to", -1),
        ("s", "to", 1),
    ):
        before = page.state()[field]
        page.type(key)
        assert (page.state()[field] - before) * sign > 0
    page.mouse("Wheel", x, y, deltaX=0, deltaY=-100_000)
    page.wait_for_state(lambda state: state["to"] - state["from"] == 20)
    assert "20 ns" in page.text("#window")
    page.type("0")
    assert page.length() == whole
    top = page.box("#stage")["top"] + 14
    page.drag((page.x_of(ts), top), (page.x_of(ts + whole / 10), top))
    assert page.state()["from"] == pytest.approx(ts, abs=whole / 200)
    assert page.length() == pytest.approx(whole / 10, rel=0.05)


def test_an_event_tells_what_woke_it_and_keys_go_back_there(page, pair):
    page.open(pair.url, **pair.around(pair.wait))
    point = pair.point_in(page, pair.wait)
    page.mouse("Moved", *point)
    page.wait_for("#tip", "Woken by a message from")
    assert pair.wait["channel"] in page.text("#tip")
    page.click(*point)
    page.wait_for("#panel .links", pair.reply["stack"][0]["function"])
    assert page.state()["event"] == pair.wait["id"]
    assert all(f["function"] in page.text("#panel .stack") for f in pair.wait["stack"])
    page.type("b")
    assert page.state()["event"] == pair.reply["id"]
    page.type("b")
    requests = [
        to["id"]
        for _, _, to in pair.dump.all_links
        if to["tid"] == pair.reply["tid"] and to["id"] < pair.reply["id"]
    ]
    assert page.state()["event"] == max(requests)
    page.type("B")
    state = page.state()
    assert state["event"] == pair.reply["id"]
    page.open(pair.url, **state)
    page.wait_for("#panel .heading", pair.reply["name"])
    assert page.state() == state
    page.type(ESCAPE)
    assert "event" not in page.state()


def test_an_arrow_is_followed_by_a_click(page, pair):
    start, end = pair.reply["ts"], pair.wait["ts"] + pair.wait["dur"]
    margin = end - start
    page.open(
        pair.url, **{"from": start - margin, "to": end + margin}, event=pair.wait["id"]
    )
    ends = [pair.point_in(page, event)[1] for event in (pair.reply, pair.wait)]
    x = page.x_of((start + end) / 2)

    def is_on_it(y):
        page.mouse("Moved", x, y)
        page.settle()
        return "where it began" in page.text("#tip:not([hidden])")

    page.click(
        x, next(y for y in (sum(ends) / 2 + 3 * i for i in range(6)) if is_on_it(y))
    )
    assert page.state()["event"] == pair.reply["id"]


def test_search_steps_through_a_functions_calls(page, pair):
    naps = [e for e in pair.dump.events if "planted" in str(e["stack"])]
    page.open(pair.url)
    page.type("/")
    page.type("Planted" + ENTER)
    assert (page.state()["event"], page.state()["search"]) == (naps[0]["id"], "Planted")
    page.type(ENTER)
    assert page.state()["event"] == naps[1]["id"]
    page.type("zzz" + ENTER)
    assert "No call, function or op" in page.text("#status")


def test_a_range_has_its_summary_flames_and_path(page, pair):
    page.open(pair.url, **pair.around(pair.wait))
    x, y = pair.point_in(page, pair.wait)
    page.drag((x - 80, y), (x + 80, y), SHIFT)
    assert "range" in page.state()
    if pair.url.startswith("file:"):
        page.wait_for("#panel", "A saved page cannot analyse a range")
        page.click_on("button.summary")
    page.wait_for("#panel .path", "sleeping in planted")
    assert pair.wait["name"] in page.text("#panel .summary")
    assert "planted" in page.text(".flame")


def test_the_page_counts_what_a_slow_server_still_owes_it(lab, page):
    pair = Pair(lab, saved=False)
    page.open(pair.url, **pair.around(pair.wait))
    x, y = pair.point_in(page, pair.wait)
    page.driver.set_network_conditions(latency=400, throughput=1 << 30)
    try:
        page.click(x, y)
        assert page.state()["event"] == pair.wait["id"]
        assert pair.wait["name"] in page.text("#panel .heading")
        page.drag((x - 80, y), (x + 80, y), SHIFT)
        assert "range" in page.state() and "event" not in page.state()
    finally:
        page.driver.delete_network_conditions()


def test_an_hour_zooms_to_nanoseconds(lab, page):
    sizes = "hosts=3", "links=3", "rounds=100000", "seconds=3600"
    lab.run(BUILD / "tests/generate", lab.trace, *sizes, traced=False)
    server = Server(lab)
    page.open(server.url)
    assert page.length() > 3500e9
    page.type("/")
    page.type("send" + ENTER)
    page.type(ESCAPE)
    event = server.ask("event", id=page.state()["event"])
    page.open(server.url, **{"from": event["ts"] - 30, "to": event["ts"] + 30})
    page.click(page.x_of(event["ts"] + 15), page.y_of(event["row"]))
    assert page.state()["event"] == event["id"] and page.length() == 60


def test_rows_fold_and_show_what_is_missing(lab, page):
    # Only the rows in sight have labels, and flame charts would push these out.
    lab.run(PROGRAMS / "opencl", EEG_DISABLE="samples", **POCL)
    small = {"EEG_DETAIL": "all", "EEG_MAX_SIZE": "256K", "EEG_DISABLE": "samples"}
    lab.run(PROGRAMS / "loop", 1, 300_000, **small)
    page.open(Server(lab).url)
    labels = page.text(".label")
    assert "queue 2" in labels and "calls lost" in labels and "folded calls" in labels
    host = page.box(".label.host")
    page.click(host["left"] + 30, host["top"] + 10)
    assert "queue 2" not in page.text(".label") and page.state()["toggled"] == "h1"


@pytest.mark.parametrize("saved", [False, True])
def test_text_from_the_trace_stays_text(lab, page, saved):
    nasty = "<img src=x onerror=alert(1)></script><!--\u202e"
    program = shutil.copy(PROGRAMS / "stacks", lab.folder / "<img src=x>")
    lab.run("objcopy", "--redefine-sym", f"leaf={nasty}", program, traced=False)
    lab.run(program, 1, EEG_HOST=nasty, EEG_TAGS=f"k={nasty}")
    lab.tool("view", "--html", "bug.html", lab.trace)
    lock = lab.dump().named("pthread_mutex_lock")[0]
    url = (lab.folder / "bug.html").as_uri() if saved else Server(lab).url
    page.open(url, event=lock["id"])
    shown = nasty.replace("\u202e", "\\u202e")
    page.wait_for("#panel .stack", shown)
    page.click_on("button.summary")
    wait_until(lambda: "<img" in page.text(".flame"), "the flame graph")
    assert f"k={shown}" in page.text(".label") and shown in page.text(".label.host")
    assert page.run("return document.images.length") == 0


def test_a_request_opens_on_the_timeline_and_the_url_holds_it(lab, page):
    run_shop(lab, count=32, slow=[20], EEG_ENABLE="protocols")
    tree, server = lab.section("requests")["requests"][0], Server(lab)
    page.open(server.url)
    page.wait_for("#answers .request", tree["name"])
    page.click_on("#answers .request")
    page.wait_for("#panel .waterfall", "SET at redis-server")
    page.wait_for_state(lambda state: state.get("request") == tree["id"])
    assert page.state()["from"] <= tree["ts"] and page.length() < 3 * tree["dur"]
    url = page.driver.current_url
    page.driver.get("about:blank")
    page.driver.get(url)
    page.wait_for("#panel .heading", tree["name"])
    length = page.length()
    page.click_on("#panel .fall:nth-of-type(4)")
    page.wait_for_state(lambda _: page.length() < length)


@pytest.mark.parametrize("saved", [False, True])
def test_samples_are_a_flame_chart_under_their_thread(lab, page, saved):
    turns = [
        f"job {at}-{at + 12} sample in often/main\n"
        f"job {at + 12}-{at + 16} sample in seldom/main"
        for at in range(1500, 4000, 16)
    ]
    lines = [
        "job 0 start",
        "job 0-1000 sample in <b>parse/load/main",
        "job 1000-1500 usleep in main",
        *turns,
        "job 4012 exit",
    ]
    Described("\n".join(lines)).write(lab.trace)
    lab.tool("view", "--html", "bug.html", lab.trace)
    url = (lab.folder / "bug.html").as_uri() if saved else Server(lab).url
    page.open(url, theme="light")

    def point(ms, depth):
        row = page.box('[data-row="t1"]')
        return page.x_of(ms * 10**6), row["bottom"] - 6 - 16 * (rows - depth) + 8

    def tip(ms, depth):
        page.mouse("Moved", 0, 0)
        page.mouse("Moved", *point(ms, depth))
        page.wait_for("#tip:not([hidden])")
        return page.text("#tip")

    rows = 3
    for depth, name in enumerate(["main", "load", "<b>parse"]):
        text = tip(500, depth)
        assert text.startswith(f"{name}\n") and "job.py:1" in text
        assert "250 samples, about 1.00 s of CPU time" in text
    # Where the canvas is clear, it reads as black.
    assert (
        page.colour_at(*point(1250, 0)) == "#000000" != page.colour_at(*point(500, 0))
    )
    assert re.match(r"often\n.*its share", tip(1600, 1), re.S)

    page.click(page.box("#stage")["left"] + 100, page.y_of(1))
    rows = 1
    assert tip(500, 0).startswith("<b>parse\n")
    page.click(*point(500, 0))
    page.wait_for_state(lambda state: state["to"] < 3 * 10**9)

    rows = 3
    page.open(url, **{"from": 1490 * 10**6, "to": 1540 * 10**6})
    assert re.match(r"often\s+Within 12.0 ms: 3 samples", tip(1522, 1))
    assert re.match(r"seldom\s+Within 4.00 ms: 1 sample", tip(1530, 1))


def test_a_server_opens_on_its_latencies_and_a_click_opens_a_request(lab, page):
    lines = ["web 0 accept a"]
    for at in range(50, 950, 50):
        ms = 30 if at == 500 else 1
        lines += [
            f"web {at} read a 9",
            f"web {at}-{at + ms} usleep in {'back_off' if ms > 1 else 'fetch'}",
            f"web {at + ms} write a 9",
        ]
    Described("\n".join([*lines, "web 1000 exit"])).write(lab.trace)
    slowest = lab.section("requests")["requests"][0]
    page.open(Server(lab).url)
    assert "back_off" in page.text("#answers .finding")
    assert "average request" in page.text("#answers h2").lower()
    # The scale goes from 1 ms to 100 ms.
    page.click(
        page.x_of(500e6), page.box("#latency")["top"] + 122 - 56 * math.log10(30)
    )
    page.wait_for_state(lambda state: state.get("request") == slowest["id"])
    page.wait_for("#panel .heading", "30.0 ms")
