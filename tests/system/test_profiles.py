# SPDX-License-Identifier: Apache-2.0
"""CPU samples in the report, the exports, SQL, eeg-top and the viewer's server."""

import csv
import json
import re
from collections import Counter

import pytest
from browser import Server, groups_of
from described import Described
from faults import FAULTS
from harness import need
from test_record import need_perf
from test_top import Watcher

pytestmark = pytest.mark.tools

MS = 10**6
JOB = """
    job 0 start
    job 0-400 sample in parse/load/main
    job 400-600 sample in walk/visit/walk/main
    job 600-700 usleep in rest/main
    job 700-780 sample in main
    job 780 exit
"""
CPU_MS = {"parse": 400, "walk": 200, "main": 80}


def describe(lab, text=JOB):
    return Described(text).write(lab.trace)


def times(section, field):
    return {
        row["function"]: round(row[field] / MS)
        for row in section["functions"]
        if row[field] > MS
    }


def test_the_path_by_function_counts_a_recursive_one_once(lab):
    describe(
        lab,
        """
        job 0 start
        job 0-400 sample in parse/load/main
        job 400.001-450 usleep in rest/main
        job 450-650 sample in walk/visit/walk/main
        job 650.001-700 usleep in rest/main
        job 700 exit
        """,
    )
    section = lab.section("functions")
    assert times(section, "exclusive_ns") == {"parse": 400, "walk": 200, "rest": 100}
    inclusive = {"parse": 400, "load": 400, "walk": 200, "visit": 200}
    assert times(section, "inclusive_ns") == {**inclusive, "main": 700, "rest": 100}
    assert times(section, "running_ns") == {**inclusive, "main": 600}
    order = [row["function"] for row in section["functions"]]
    assert order[:4] == ["parse", "walk", "rest", "main"]
    window = lab.section("functions", "--from=100ms", "--to=300ms")
    assert times(window, "own_ns") == {"parse": 200}
    text = lab.tool("report", "functions", "--thread=100", lab.trace).stdout
    assert re.search(
        r"400 ms +57\.1% +400 ms +57\.1% +400 ms +parse \(job.py:1\)", text
    )


def test_time_that_no_stack_saw_is_no_functions(lab):
    describe(
        lab,
        """
        job 0 start
        job 300-400 usleep in re\033[2Jst/main
        job 400 exit
        """,
    )
    section = lab.section("functions")
    assert (section["unseen_ns"], section["path_ns"]) == (300 * MS, 400 * MS)
    assert times(section, "inclusive_ns") == {"re\033[2Jst": 100, "main": 100}
    text = lab.tool("report", "functions", lab.trace).stdout
    assert "300 ms (75.0%) is unseen" in text and "re\\x1b[2Jst" in text


def test_real_stacks_lose_their_start_up_and_add_up_to_the_path(lab):
    need_perf(lab)
    lab.record(FAULTS, "slow_holder")
    section = lab.section("functions")
    rest = section["unseen_ns"] + section["stackless_ns"]
    for field in "own_ns", "exclusive_ns":
        total = sum(row[field] for row in section["functions"])
        assert total + rest == section["path_ns"]
    names = {row["function"] for row in section["functions"] if not row["own_ns"]}
    assert not names & {"_start", "__libc_start_main", "start_thread", "clone3"}
    assert any("planted" in row["function"] for row in section["functions"])


def test_profiles_and_tables_weigh_a_sample_by_its_time(lab):
    describe(lab)
    words = "export", "-f", "folded", "--weight=running", "-o", "-", lab.trace
    result = lab.tool(*words)
    assert "no samples" not in result.stderr and result.stdout.splitlines() == [
        f"job;main {80 * MS}",
        f"job;main;load;parse {400 * MS}",
        f"job;main;walk;visit;walk {200 * MS}",
    ]
    expected = {name: ms * MS for name, ms in CPU_MS.items()}
    sql = "SELECT function, sum(cpu_ns) AS ns FROM events WHERE cpu_ns GROUP BY 1"
    rows = json.loads(lab.tool("query", "--json", lab.trace, sql).stdout)
    assert {row["function"]: row["ns"] for row in rows} == expected
    text = lab.tool("export", "-f", "csv", "-o", "-", lab.trace).stdout
    cells = Counter(row["cpu_ns"] for row in csv.DictReader(text.splitlines()))
    assert set(cells) == {"", str(4 * MS)} and cells[str(4 * MS)] == 170


@pytest.mark.slow
def test_pprof_reads_a_profile_of_cpu_time(lab):
    describe(lab)
    lab.tool("export", "-f", "pprof", "--weight=running", "-o", "cpu.gz", lab.trace)
    words = need("go"), "tool", "pprof", "-unit=ms", "-top", "cpu.gz"
    text = lab.run(*words, traced=False, HOME=lab.folder).stdout
    assert "Type: cpu" in text and "Total samples = 680ms" in text
    assert re.search(r"200ms .* 200ms .* walk\n", text)


def test_top_gives_the_functions_of_each_thread_and_process(lab):
    describe(
        lab,
        JOB
        + """job.b 0-240 sample in walk/work
        job.b 240-280 sample in tidy/work""",
    )
    picture = json.loads(lab.tool("top", "--once", "--json", lab.trace).stdout)
    assert [(f["tid"], f["name"], f["samples"]) for f in picture["functions"]] == [
        (100, "parse", 100),
        (101, "walk", 60),
        (100, "walk", 50),
        (100, "main", 20),
        (101, "tidy", 10),
    ]
    assert picture["functions"][0]["cpu_ns"] == 400 * MS
    assert picture["processes"][0]["busy_in"] == "walk (job.py:1)"
    text = lab.tool("top", "--once", "--view=profile", lab.trace).stdout
    assert re.search(r"100 +parse \(job.py:1\)", text)


def test_samples_do_not_hide_a_followed_threads_calls(lab):
    Described(
        """
        job 0 start
        job 1-2 usleep in rest/main
        job 4-404 sample in parse/main
        """
    ).as_running(lab.start("sleep", "600", traced=False).pid).write(
        lab.folder / "ready"
    )
    watcher = Watcher(lab)
    watcher.until(lambda picture: True)
    (lab.folder / "ready").rename(lab.trace)
    picture = watcher.until(lambda picture: picture["functions"])
    (thread,) = picture["threads"]
    assert (thread["last"], thread["busy_in"]) == ("usleep", "parse (job.py:1)")


def paths_in(tile, thread):
    for start, dur, stack, count in groups_of(tile["samples"][str(thread)], 4):
        path = []
        while stack:
            stack, place = tile["stacks"][str(stack)]
            path += [frame["function"] for frame in tile["places"][str(place)]]
        yield start, start + dur, "/".join(path), count


def test_a_tile_has_the_samples_of_its_window(lab):
    describe(lab)
    server = Server(lab)
    (thread,) = server.ask("outline")["threads"]
    assert (thread["samples"], thread["sample_ns"], thread["depth"]) == (170, 4 * MS, 4)
    samples = [*paths_in(server.tile(["t1"], 396 * MS, 404 * MS), 1)]
    assert (396 * MS, 400 * MS, "parse/load/main", 1) in samples
    assert (400 * MS, 404 * MS, "walk/visit/walk/main", 1) in samples
    assert len(samples) < 20
    wide = [*paths_in(server.tile(["t1"], 0, 10**6 * MS), 1)]
    assert len(wide) < 20 and sum(count for *_, count in wide) == 170
    page = lab.tool("view", "--html=-", "--to=300ms", lab.trace).stdout
    assert '"parse"' in page and '"visit"' not in page
