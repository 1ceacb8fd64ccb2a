# SPDX-License-Identifier: Apache-2.0
"""Planted faults among decoys: the top cause is the planted function."""

import json
import re
import shlex

import pytest
from faults import FAULTS, assert_blames, path_of, start_server
from harness import (
    PROGRAMS,
    PYTHON,
    TOOLS,
    free_port,
    functions,
    need,
    redis_server,
    wait_for_port,
    wait_until,
)
from test_clocks import network  # noqa: F401
from test_opencl import POCL

pytestmark = pytest.mark.tools


@pytest.mark.parametrize(
    ("fault", "function", "state"),
    [
        ("slow_holder sleeping", "planted_holder", "sleep"),
        ("slow_holder busy", "planted_holder", "running"),
        ("convoy", "planted_holder", "sleep"),
        ("starved_pool", "planted_step", "sleep"),
        ("slow_reader pipe", "planted_step", "sleep"),
        ("slow_reader socket", "planted_step", "sleep"),
        ("slow_disk", "planted_commit", "disk"),
        ("slow_child exit", "planted_step", "sleep"),
        ("slow_child _exit", "planted_step", "sleep"),
        ("late_arrival", "planted_step", "sleep"),
    ],
)
def test_faults_on_one_host(lab, fault, function, state):
    lab.run(FAULTS, *fault.split())
    assert_blames(lab, function, state)
    idlers = {"decoy_sleeps", "decoy_idles", "decoy_polls", "decoy_tidies"}
    path = path_of(lab)
    blamed = sum(c["ns"] for c in path["causes"] if idlers & set(functions(c)))
    assert blamed < path["path_ns"] / 5


def run_slow_hop(lab):
    server, address = start_server(lab, "server")
    lab.run(FAULTS, "client", address, EEG_HOST="node1")
    lab.finish(server)


def test_a_slow_hop_behind_two_hand_offs(lab):
    run_slow_hop(lab)
    top = assert_blames(lab, "planted_step", "sleep")
    assert top["host"] == "node2" and top["tid"] != top["pid"]
    path = path_of(lab)
    assert len({step["tid"] for step in path["chain"]}) >= 4
    hops = [
        c for c in path["causes"] if c["state"] == "network" and "ask" in functions(c)
    ]
    assert 0 < hops[0]["uncertain_ns"] <= hops[0]["ns"]


def test_the_summary_opens_with_findings_and_their_commands(lab):
    lab.trace = lab.folder / "it's a trace"
    run_slow_hop(lab)
    sentences, command = re.match(
        r"(.*?)\n    (eeg-report .*?)\n", lab.tool("report", lab.trace).stdout, re.S
    ).groups()
    assert re.match(
        r"20 requests to faults:\d+ took .* was spent sleeping in planted_step \(faults.c:\d+\)\.",
        " ".join(sentences.split()),
    )
    assert "Who calls whom" in lab.tool("report", *shlex.split(command)[1:]).stdout
    assert "planted_step" in lab.report()["findings"][0]["text"]


@pytest.mark.slow
def test_a_delayed_link(lab, network):  # noqa: F811
    network.connect("-d", "20")
    server, address = start_server(
        lab, "far_server", "10.9.0.2:7000", network.inside("far")
    )
    lab.run(*network.inside("near"), FAULTS, "far_client", address, EEG_HOST="node1")
    lab.finish(server)
    path = path_of(lab)
    assert path["states"]["network"] > 0.7 * path["path_ns"]
    assert {functions(cause)[0] for cause in path["causes"][:2]} == {
        "planted_request",
        "planted_echo",
    }
    # Which direction is slow cannot be told from the traffic.
    assert path["causes"][0]["uncertain_ns"] > path["causes"][0]["ns"] / 4
    assert "clock" in [doubt["kind"] for doubt in path["uncertainty"]]


def test_a_slow_kernel_on_pocl(lab):
    lab.run(PROGRAMS / "opencl", **POCL)
    dump = lab.dump()
    first, last = dump.named("clEnqueueNDRangeKernel")[0], dump.named("clFinish")[-1]
    window = "--from", f"{first['ts']}ns", "--to", f"{last['ts'] + last['dur']}ns"
    kernels = [
        c
        for c in path_of(lab, *window)["causes"]
        if (c["name"], c["basis"]) == ("spin", "inside")
    ]
    assert sum(cause["ns"] for cause in kernels) >= 0.5 * sum(
        k["dur"] for k in dump.named("spin")
    )
    top = assert_blames(lab, "slow_round", "device", options=("--event", last["id"]))
    assert top["name"] == "spin"


def test_a_window_a_thread_or_an_event_ends_the_path(lab):
    lab.run(FAULTS, "late_arrival")
    dump = lab.dump()
    window = path_of(lab, "--from", "100ms", "--to", "250ms")
    assert (window["start_ts"], window["end_ts"]) == (100e6, 250e6)
    assert "planted_step" in functions(window["causes"][0])
    sleeper = next(e for e in dump.events if "decoy_sleeps" in functions(e))
    assert_blames(lab, "decoy_sleeps", "sleep", options=("--thread", sleeper["tid"]))
    wait = max(dump.named("pthread_barrier_wait"), key=lambda event: event["dur"])
    assert path_of(lab, "--event", wait["id"])["path_ns"] == wait["dur"]
    for option in "--thread", "--event":
        assert (
            "has no such"
            in lab.tool("report", "path", option, 99999999, lab.trace, status=1).stderr
        )
        assert (
            "not a positive number"
            in lab.tool("report", "path", option, "x", lab.trace, status=2).stderr
        )
        assert (
            "for the path section"
            in lab.tool("report", option, 1, lab.trace, status=2).stderr
        )


def test_a_slow_reader_on_another_host(lab):
    port = free_port()
    reader = f"""if 1:
        import socket, time
        connection = socket.create_server(("127.0.0.1", {port})).accept()[0]
        while connection.recv(1 << 20, socket.MSG_WAITALL):
            time.sleep(0.02)
            connection.send(b".")
    """
    lab.start(PYTHON, "-Sc", reader, EEG_HOST="reader")
    wait_for_port(port)
    lab.python(f"""
        import socket
        socket.create_connection(("127.0.0.1", {port}), timeout=60).sendall(bytes(60 << 20))
    """)
    top = path_of(lab)["causes"][0]
    assert (top["host"], top["state"]) == ("reader", "sleep")


def test_a_shell_script_leads_into_its_commands(lab):
    lab.run(
        "sh",
        "-c",
        'sleep 0.05; x=$("$0" slow_holder sleeping); sleep 0.05 & wait',
        FAULTS,
    )
    assert_blames(lab, "planted_holder", "sleep")
    assert path_of(lab)["idle_ns"] == 0


def test_an_untraced_peer_is_called_so(lab):
    address = f"127.0.0.1:{free_port()}"
    server = lab.start(FAULTS, "server", address, traced=False)
    server.stdout.buffer.raw.read(10)
    lab.run(FAULTS, "client", address)
    assert_blames(lab, "ask", "untraced")


@pytest.mark.parametrize(
    "gap",
    [{"EEG_DELAY": "1h"}, {"EEG_DURATION": "1ms"}, {"EEG_DISABLE": "pthread"}],
    ids=str,
)
def test_a_gap_is_unknown_and_not_a_cause(lab, gap):
    lab.run(FAULTS, "late_arrival", **gap)
    path = path_of(lab)
    top = path["causes"][0]
    assert (top["state"], top["stack"]) == ("unknown", []) and top[
        "uncertain_ns"
    ] == top["ns"]
    assert "gap" in [doubt["kind"] for doubt in path["uncertainty"]]


def test_a_pause_is_unknown_too(lab):
    script = """
        import subprocess, sys, time
        subprocess.run([sys.argv[1], "pause", sys.argv[2]], env={})
        time.sleep(0.5)
        subprocess.run([sys.argv[1], "resume", sys.argv[2]], env={})
    """
    lab.python(script, TOOLS / "eeg-ctl", lab.trace)
    assert path_of(lab)["states"]["unknown"] >= 500e6


def test_running_that_the_cpu_time_refutes_is_uncertain(lab):
    lab.python(
        "import ctypes; ctypes.CDLL(None).syscall(35, (ctypes.c_long * 2)(1, 0), 0)",
        EEG_DISABLE="samples",
    )
    path = path_of(lab)
    assert path["causes"][0]["uncertain_ns"] > 0.7e9
    assert "not_running" in [doubt["kind"] for doubt in path["uncertainty"]]


def test_a_merged_file_gives_its_path_with_no_temporary_file(lab):
    lab.python("""
        import os, socket, time
        ends = socket.socketpair()
        is_parent = bool(os.fork())
        for _ in range(1000):
            ends[is_parent].send(b"x") if is_parent else time.sleep(0.0001)
            ends[is_parent].recv(1)
            time.sleep(0.0001) if is_parent else ends[is_parent].send(b"x")
    """)
    chain = path_of(lab)["chain"]
    assert len(chain) > 1000
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    nowhere = {"TMPDIR": lab.folder / "none"}
    stored = lab.tool("report", "path", "--json", "run.eeg", **nowhere).stdout
    assert json.loads(stored)["chain"] == chain
    assert "temporary file" in lab.tool("report", lab.trace, status=1, **nowhere).stderr


def test_redis_held_up_by_debug_sleep(lab):
    port = free_port()
    server = lab.start(
        *redis_server(port),
        "--enable-debug-command",
        "yes",
        EEG_HOST="node2",
    )
    wait_for_port(port)
    sleeper = lab.start(need("redis-cli"), "-p", port, "debug", "sleep", "1")
    wait_until(
        lambda: "nanosleep" in [t["name"] for t in lab.section("stuck")["threads"]]
        or sleeper.poll() is not None,
        "the sleep",
    )
    lab.run(need("redis-benchmark"), "-p", port, "-n", 500, "-c", 4, "-t", "get", "-q")
    lab.finish(sleeper)
    server.terminate()
    lab.finish(server)
    assert assert_blames(lab, "debugCommand", "sleep")["host"] == "node2"


@pytest.mark.slow
def test_nginx_in_front_of_a_slow_upstream(lab):
    front, back = free_port(), free_port()
    paths = "".join(
        f"{kind}_temp_path {kind};"
        for kind in "client_body proxy fastcgi uwsgi scgi".split()
    )
    (lab.folder / "nginx.conf").write_text(
        f"daemon off; worker_processes 2; pid nginx.pid; events {{}} http {{ access_log off; {paths}"
        f"server {{ listen 127.0.0.1:{front}; location / {{ proxy_pass http://127.0.0.1:{back}; }} }} }}"
    )
    # The path changes hosts only as exactly as their clocks are known, so work
    # keeps each nap away from its messages.
    slow = f"""if 1:
        import http.server as h, time
        class Slow(h.BaseHTTPRequestHandler):
            def do_GET(self):
                sum(range(1000000))
                time.sleep(0.1)
                sum(range(1000000))
                self.send_error(418)
        h.ThreadingHTTPServer(("127.0.0.1", {back}), Slow).serve_forever()
    """
    upstream = lab.start(PYTHON, "-Sc", slow, EEG_HOST="upstream")
    nginx = lab.start(
        need("nginx"),
        "-p",
        lab.folder,
        "-e",
        "error.log",
        "-c",
        "nginx.conf",
        EEG_HOST="front",
    )
    wait_for_port(back)
    wait_for_port(front)
    fetch = f"""
        import http.client
        for _ in range(10):
            connection = http.client.HTTPConnection("127.0.0.1", {front})
            connection.request("GET", "/")
            assert connection.getresponse().status == 418
    """
    lab.python(fetch, EEG_HOST="client")
    for server in nginx, upstream:
        server.terminate()
        lab.finish(server, status=None)
    path = path_of(lab)
    top = path["causes"][0]
    assert (top["host"], top["state"]) == ("upstream", "sleep")
    named = [cause for cause in path["causes"] if cause["name"] == top["name"]]
    sleeps = [cause for cause in named if cause["state"] == "sleep"]
    naps = [e["dur"] for e in lab.dump().named(top["name"]) if e["host"] == "upstream"]
    assert len(naps) == 10 and sum(cause["ns"] for cause in sleeps) == sum(naps)
    # Alone, its file keeps its own clock's rate.
    own = lab.dump(*lab.trace.rglob(f"{upstream.pid}-*.eeg")).named(top["name"])
    assert len(own) == 10 and sum(nap["dur"] for nap in own) >= 1e9
    assert {step["host"] for step in path["chain"]} == {"client", "front", "upstream"}


@pytest.mark.slow
def test_an_mpi_job_with_one_late_rank(lab):
    (lab.folder / "job.c").write_text("""
        #include <mpi.h>
        #include <unistd.h>
        __attribute__((noinline)) void planted(void) { usleep(200000); }
        __attribute__((noinline)) void decoy(void) { usleep(120000); }
        int main(int argc, char **argv) {
            int rank, sum;
            MPI_Init(&argc, &argv);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            for (int i = 0; i < 10; i++) {
                rank == 2 ? planted() : decoy();
                MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            }
            return MPI_Finalize();
        }
    """)
    lab.run(need("mpicc"), "-g", "job.c", "-o", "job", traced=False)
    # Open MPI listens on every address, so it gets a network to itself.
    job = (
        f"{need('ip')} link set lo up && exec {need('mpirun')} --allow-run-as-root --oversubscribe -n 4 "
        "--mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca pml ob1 ./job"
    )
    lab.run(need("unshare"), "-rn", "sh", "-c", job, TMPDIR=lab.folder)
    top = assert_blames(lab, "planted", "sleep")
    ranks = {p["pid"]: p["tags"]["rank"] for p in lab.report().processes("job")}
    assert ranks[top["pid"]] == "2" and top["ns"] > 1.5e9
