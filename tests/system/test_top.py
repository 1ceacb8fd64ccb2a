# SPDX-License-Identifier: Apache-2.0
"""eeg-top on running programs: as JSON, and on a terminal in tmux."""

import json
import os
import re
import shlex
import signal

import pytest
from faults import FAULTS, start_server
from harness import (
    PROGRAMS,
    PYTHON,
    SANITIZED,
    TOOLS,
    free_port,
    functions,
    need,
    redis_server,
    wait_for_port,
    wait_until,
)
from test_opencl import POCL

pytestmark = pytest.mark.tools


class Watcher:
    def __init__(self, lab, *arguments):
        words = TOOLS / "eeg-top", "--json", "-d", "50ms", *(arguments or [lab.trace])
        self.process = lab.start(*words, traced=False)
        self.pictures = []

    def until(self, condition, what="a picture"):
        def has_come():
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            self.pictures.append(json.loads(line))
            return condition(self.pictures[-1])

        wait_until(has_come, what)
        return self.pictures[-1]

    def rows(self, name):
        return [row for picture in self.pictures for row in picture[name]]

    def resident_kib(self):
        pid = self.process.pid
        with open(f"/proc/{pid}/task/{pid}/children") as children:
            sampler = children.read().split()[0]
        with open(f"/proc/{sampler}/status") as status:
            return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])


def counts_in(picture):
    return {call["name"]: (call["count"], call["folded"]) for call in picture["calls"]}


def assert_counts_as_the_report(lab, watcher):
    """Once every traced process has ended."""
    report = lab.report()
    last = watcher.until(lambda p: p["ended"] >= len(lab.files()), "every file's end")
    assert counts_in(last) == counts_in(report) and not last["processes"]
    return last, report


def once(lab, *arguments, **settings):
    text = lab.tool("top", "--once", "--json", "-d", "50ms", *arguments, **settings)
    return json.loads(text.stdout)


def start_deadlock(lab, **settings):
    lab.start(FAULTS, "deadlock", **settings)
    wait_until(lambda: lab.files() and lab.section("stuck")["cycles"], "the deadlock")


@pytest.mark.parametrize(
    "command, settings",
    [
        (("loop", 4, 300_000), {"EEG_DETAIL": "all"}),
        (("loop", 4, 3_000_000), {}),
        (("every_call",), {}),
        (("faults", "convoy"), {}),
        (("faults", "slow_child"), {}),
        (("probed", "signals"), {"EEG_PROBE": "f_*"}),
    ],
)
def test_counts_add_up_to_the_reports(lab, command, settings):
    watcher = Watcher(lab)
    watcher.until(lambda picture: picture["live"])
    lab.run(PROGRAMS / command[0], *command[1:], **settings)
    assert_counts_as_the_report(lab, watcher)


def test_redis_has_rates_peers_and_cpu(lab):
    port = free_port()
    server = lab.start(*redis_server(port))
    wait_for_port(port)
    watcher = Watcher(lab)
    client = lab.start(need("redis-benchmark"), "-p", port, "-l", "-q", "-t", "set")

    def is_busy(picture):
        peers = [peer["peer"] for peer in picture["peers"]]
        used = [p["cpu"] and p["run_queue"] is not None for p in picture["processes"]]
        return f"redis-server {server.pid}" in peers and used == [True, True]

    picture = watcher.until(is_busy, "both ends' traffic")
    rates = {(rate["pid"], rate["name"]): rate for rate in picture["rates"]}
    send = rates[client.pid, "send"]
    assert send["calls_per_s"] > 0 and 0 < send["p50_ns"] <= send["p99_ns"]
    assert "redisNetWrite" in functions(send)
    threads = {thread["thread"]: thread for thread in picture["threads"]}
    assert threads["bio_close_file"]["name"] == "pthread_cond_wait"
    assert threads["bio_close_file"]["shares"] == {"waiting": 1}
    assert threads["redis-benchmark"]["shares"]["messages"] > 0
    client.kill()
    server.terminate()
    lab.finish(client, None)
    lab.finish(server)
    last, report = assert_counts_as_the_report(lab, watcher)
    times = [{c["name"]: c["total_ns"] for c in one["calls"]} for one in (last, report)]
    assert times[0]["write"] == pytest.approx(times[1]["write"], rel=0.01)


def test_a_deadlock_is_shown_as_stuck_shows_it(lab):
    start_deadlock(lab)

    def locked_out(picture):
        return {
            thread["tid"]: (thread["object"], thread["waits_for"], thread["stack"])
            for thread in picture["threads"]
            if "planted_transfer" in functions(thread)
        }

    picture, stuck = once(lab, lab.trace), lab.section("stuck")
    assert len(locked_out(stuck)) == 2 and locked_out(picture) == locked_out(stuck)
    cycle = {thread["tid"] for thread in stuck["cycles"][0]}
    assert {t["tid"] for t in picture["threads"] if t["deadlocked"]} == cycle
    locks = {lock["name"]: lock for lock in picture["locks"]}
    assert {locks[name]["holder_tid"] for name in ("table_lock", "index_lock")} == cycle
    assert locks["index_lock"]["holder_function"].startswith("planted_transfer")
    screen = lab.tool("top", "--once", "-d", "50ms", lab.trace).stdout
    assert re.search(r"pthread_mutex_lock .* DEADLOCK +planted_transfer \(", screen)


def holders_of_the_table(locks):
    return [
        (lock["holder_tid"], (lock["holder_function"] or "").split(" ")[0] or None)
        for lock in locks
        if lock["name"] == "table_lock" and "holder_tid" in lock
    ]


def test_a_contended_lock_has_its_holder(lab):
    watcher = Watcher(lab)
    watcher.until(lambda picture: picture["live"])
    lab.run(FAULTS, "slow_holder")
    watcher.until(lambda picture: picture["ended"])
    holders = [
        (holder["tid"], functions(holder)[0])
        for holder in lab.section("locks")["locks"][0]["holders"]
    ]
    shown = holders_of_the_table(watcher.rows("locks"))
    # A picture can also catch the decoy in its short turn with the lock.
    assert holders[0][1] == "planted_holder" and holders[0] in shown
    assert set(shown) <= {*holders, *((tid, None) for tid, _ in holders)}


def test_the_holders_function_is_that_of_the_thread_shown(lab):
    process = lab.start(FAULTS, "second_holder")
    lab.finish(process)
    locks = once(lab, lab.trace)["locks"]
    assert holders_of_the_table(locks) == [(process.pid, "decoy_keeps")]


def start_hung_pair(lab):
    server, address = start_server(lab, "hanging_server")
    client = lab.start(FAULTS, "client", address, EEG_DIR=lab.folder / "other")
    wait_until(lambda: list((lab.folder / "other").glob("*.eeg")), "the client")
    return server, client


def awaits(client, server):
    return lambda picture: any(
        thread["tid"] == client.pid
        and thread["ns"] > 1e8
        and (thread["waits_for"] or {}).get("pid") == server.pid
        for thread in picture["threads"]
    )


def test_a_wait_is_followed_into_another_folder(lab):
    server, client = start_hung_pair(lab)
    Watcher(lab, lab.trace, "other").until(awaits(client, server))


@pytest.mark.slow
def test_a_wait_is_followed_over_ssh(lab, ssh):
    server, client = start_hung_pair(lab)
    far = lab.trace.rename(lab.folder / "remote" / "a b;$(touch pwned)")
    argument = f"node2:{lab.folder}/private/{far.name}"
    Watcher(lab, ssh, argument, "other").until(awaits(client, server))
    hosts = {process["host"] for process in once(lab, ssh, argument)["processes"]}
    assert hosts == {"node2"} and not (lab.folder / "pwned").exists()
    error = lab.tool("top", "--once", ssh, "node2:absent", status=1).stderr
    assert "node2:absent" in error and "No such file" in error


def test_a_flight_recorder_is_followed_as_it_wraps(lab):
    (lab.folder / "counts").write_bytes(bytes(4096))
    settings = {"EEG_KEEP": "last", "EEG_MAX_SIZE": "1M", "EEG_DETAIL": "all"}
    lab.start(PROGRAMS / "loop", 1, 0, "counts", **settings)
    watcher = Watcher(lab)
    picture = watcher.until(
        lambda p: counts_in(p).get("pthread_mutex_lock", [0])[0] > 500_000
    )
    done = int.from_bytes((lab.folder / "counts").read_bytes()[:8], "little")
    assert counts_in(picture)["pthread_mutex_lock"][0] <= done + 1
    assert "pause" in [thread["name"] for thread in picture["threads"]]


def test_a_paused_process_is_not_said_to_be_running_code(lab):
    start_deadlock(lab)
    lab.tool("ctl", "pause", lab.trace)
    picture = once(lab, lab.trace)
    assert picture["processes"][0]["state"] == "unrecorded"
    assert all(not thread["shares"] for thread in picture["threads"])
    assert "paused" in [lack["kind"] for lack in picture["lacks"]]


def test_devices_have_their_kernels(lab):
    watcher = Watcher(lab)
    watcher.until(lambda picture: picture["live"])
    lab.run(PROGRAMS / "opencl", **POCL)
    assert_counts_as_the_report(lab, watcher)
    rows = {
        (row["type"], row["name"]) for row in watcher.rows("devices") if row["busy"]
    }
    assert {("kernel", "spin"), ("wait", "clFinish")} <= rows
    assert "device" in dict(rows)


@pytest.mark.slow
def test_memory_stays_flat_as_connections_and_processes_come_and_go(lab):
    churn = """if 1:
        import os, socket, sys
        kept, other = socket.socketpair()
        for line in sys.stdin:
            for i in range(60_000):
                for end in socket.socketpair():
                    end.send(b"x") if end.fileno() % 2 else None
            for i in range(100):
                os.spawnl(os.P_WAIT, "/bin/true", "true")
            print(flush=True)
            os.write(kept.fileno(), b"x")
        """
    read, write = os.pipe()
    program = lab.start(PYTHON, "-Sc", churn, stdin=read)
    watcher, peaks = Watcher(lab), []
    for _ in range(6):
        os.write(write, b"\n")
        ended = 200 * (len(peaks) + 1)
        watcher.until(lambda picture, ended=ended: picture["ended"] >= ended)
        peaks.append(watcher.resident_kib())
    os.close(write)
    lab.finish(program)
    assert_counts_as_the_report(lab, watcher)
    # The 240,000 connections of the last four rounds would take over 50 MiB.
    assert SANITIZED or peaks[-1] - peaks[1] < 16 << 10, peaks


def test_a_finished_trace_is_shown_whole(lab):
    lab.run(PROGRAMS / "stacks", 2)
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    for trace in lab.trace, "run.eeg":
        picture = once(lab, trace)
        assert picture["calls"] == lab.report(trace)["calls"] and not picture["live"]
    assert "whole trace" in lab.tool("top", "run.eeg").stdout


def test_with_nothing_to_show_it_says_how_to_start(lab):
    result = lab.tool("top", "--once", status=1)
    assert "eeg-trace: No such file" in result.stderr and "LD_PRELOAD=" in result.stderr
    lab.trace.mkdir()
    screen = lab.tool("top", "--once", "-d", "50ms", lab.trace).stdout
    assert f"EEG_DIR={lab.trace} LD_PRELOAD=" in screen
    assert once(lab, lab.trace)["threads"] == []
    assert "not an EEG trace" in lab.tool("top", "/etc/passwd", status=1).stderr
    for option in "--view=x", "--interval=0", "--interval=fast":
        assert option.split("=")[0] in lab.tool("top", option, status=2).stderr


class Terminal:
    def __init__(self, lab, *options, **settings):
        self.lab = lab
        words = (TOOLS / "eeg-top", "-d", "100ms", *options, lab.trace)
        top = "echo $$ >pid; exec " + shlex.join(map(str, words))
        script = f"stty -g >before; sh -c {shlex.quote(top)}; echo status $?; stty -g >after; read x"
        size = "-x", 80, "-y", 24
        unset = dict.fromkeys(("LC_ALL", "LC_CTYPE", "NO_COLOR"))
        settings = {"LANG": "C.UTF-8", **unset, **settings}
        self.tmux("new-session", "-d", *size, "sh", "-c", script, **settings)

    def tmux(self, *words, **settings):
        command = need("tmux"), "-u", "-f", "/dev/null", "-S", self.lab.folder / "tmux"
        return self.lab.run(*command, *words, traced=False, **settings).stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, pattern, absent="(?!)"):
        def is_shown():
            self.seen = self.screen()
            return re.search(pattern, self.seen) and not re.search(absent, self.seen)

        try:
            wait_until(is_shown, pattern)
        except AssertionError as error:
            raise AssertionError(self.seen) from error
        return self.seen

    def assert_restored(self, status):
        self.expect(f"status {status}", absent="threads")
        after = self.lab.folder / "after"
        wait_until(lambda: after.exists() and after.read_text(), "the shell")
        assert after.read_text() == (self.lab.folder / "before").read_text()
        flags = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        assert self.tmux("display", "-p", flags).split() == ["0", "1", "0"]


@pytest.fixture
def terminal(lab):
    made = []
    yield lambda *options, **settings: (
        made.append(Terminal(lab, *options, **settings)) or made[-1]
    )
    for one in made:
        one.tmux("kill-server")


def test_the_screen_and_its_keys(lab, terminal):
    top = terminal()
    top.expect("No traced program is running(?s:.*)LD_PRELOAD=")
    start_deadlock(lab)
    screen = top.expect(r"(?s)DEADLOCK.*mutex_lock .*planted_tran.*▁")
    assert all(title in screen for title in ("CPU%", "RUNQ%", "FOR", "WAITS FOR"))
    assert re.search(r"\x1b\[(\d+;)*[34]\dm", top.screen("-e"))

    top.press("/", "planted", "Enter")
    rows = re.findall(r"(?m)^ *(\d+) faults", top.expect("Filter: planted ", "decoy"))
    assert len(rows) == 2
    top.press("I")
    top.expect(rf"(?ms)^ *{rows[1]} faults.*^ *{rows[0]} faults")
    top.press("Enter")
    top.expect(r"(?s)Stack\n  planted_transfer \(faults.c:\d+\)")
    top.press("End")
    top.expect(r"It waits for thread")
    top.press("q", "Escape")
    top.expect("decoy", absent="Filter:")
    top.press("I", "<", "<")
    tids = re.findall(r"(?m)^ *(\d+) faults", top.expect("TIDv"))
    assert len(tids) > 5 and tids == sorted(tids, key=int)

    top.press("p")
    frozen = top.expect("PAUSED")
    lab.start("sleep", 60)
    Watcher(lab).until(lambda picture: len(picture["processes"]) == 2)
    assert top.screen() == frozen
    top.press("p")
    top.expect("2 processes, ", absent="PAUSED")
    for key, pattern in [
        ("2", r"PROGRAM(?s:.*)sleep"),
        ("3", r"P50 +P99(?s:.*)usleep"),
        ("4", r"HOLDER(?s:.*)table_lock"),
        ("Tab", "No bytes are moving"),
        ("Tab", "No accelerator"),
        ("?", "invert the order"),
    ]:
        top.press(key)
        top.expect(pattern)

    top.press("1")
    top.tmux("resize-window", "-x", 160, "-y", 40)
    top.expect(r"PID +TID.*CPU, 1 MIN(?s:.*)pthread_mutex_lock.*\(faults.c:\d+\)")
    top.tmux("resize-window", "-x", 12, "-y", 3)
    top.expect("eeg-top")
    top.tmux("resize-window", "-x", 80, "-y", 24)
    top.expect("WAITS FOR")
    top.press("q")
    top.assert_restored(0)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGABRT])
def test_a_signal_leaves_the_terminal_as_it_was(lab, terminal, ending):
    top = terminal()
    top.expect("No traced program")
    os.kill(int((lab.folder / "pid").read_text()), ending)
    top.assert_restored(128 + ending)


def test_a_plain_terminal_gets_plain_text(lab, terminal):
    start_deadlock(lab, EEG_TAGS="k=é\x1b]0;x\x07")
    top = terminal("--view=processes", LANG="C", NO_COLOR="1")
    top.expect(r"\[ *[_.,=+*#-]+\]")
    assert not re.search(r"\x1b\[(\d+;)*[34][0-7]m", top.screen("-e"))
    top.press("Enter")
    assert top.expect(r"TAGS +k=\?\\x1b]0;x\\x07").isascii()


def test_a_terminal_that_cannot_draw_is_refused(lab):
    words = need("script"), "-qec", f"{TOOLS}/eeg-top", "/dev/null"
    result = lab.run(*words, traced=False, status=1, TERM="dumb")
    assert "use --once" in result.stdout
