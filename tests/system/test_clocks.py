# SPDX-License-Identifier: Apache-2.0
"""Alignment against ground truth: real traffic, simulated clocks."""

import os
import subprocess
import time
from statistics import median

import pytest
from clocks import DAY, Chain
from harness import BUILD, free_port, need, need_root, need_user_namespaces, wait_until

pytestmark = pytest.mark.tools

CLOCKS = {"a": (0, 0), "b": (DAY, 250), "c": (-DAY // 3, -130), "d": (DAY // 2, 90)}
# wirefilter rounds each delay down to whole milliseconds: this gives 1 or 2.
JITTERY = "1.6+0.6"


def run_chain(lab, hosts, rounds=3000, step_at=0):
    chain, following = Chain(lab, "tcp", rounds), 0
    for host in reversed(hosts):
        port = free_port() if host != hosts[0] else 0
        chain.add(
            host,
            *CLOCKS[host],
            port,
            ("127.0.0.1", following),
            step_at=step_at if port else 0,
        )
        following = port
    chain.finish()
    return chain


def assert_within_bounds(lab, chain, *trace):
    dump, report = lab.dump(*trace), lab.report(*trace)
    dump.assert_causal()
    errors = chain.errors(dump, "a")
    for host, error in errors.items():
        # The reference's own readings are only this good.
        assert error <= max(report.host(host)["error_bound_ns"], 500), host
    assert report.lack("clock_conflict") == ""
    return dump, report, errors


def test_a_chain_of_four_hosts_a_day_apart(lab):
    chain = run_chain(lab, "abcd")
    dump, report, errors = assert_within_bounds(lab, chain)
    assert len(dump.links) == 6 * 3000
    assert errors["d"] <= 10_000
    for name, (offset, drift) in CLOCKS.items():
        host = report.host(name)
        seconds = report["duration_ns"] / 1e9
        age = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - chain.epoch
        assert (
            abs(host["offset_ns"] - offset)
            <= host["error_bound_ns"] + abs(drift) * age / 1e6
        )
        assert (
            abs(host["drift_ppm"] - drift)
            <= 2 * host["error_bound_ns"] / 1000 / seconds + 0.01
        )


def test_a_step_of_the_wall_clock_changes_nothing(lab):
    step_at = time.clock_gettime_ns(time.CLOCK_BOOTTIME) + 60_000_000
    chain = run_chain(lab, "ab", rounds=12_000, step_at=step_at)
    assert chain.readings["b"][-1][0] > step_at
    _, report, _ = assert_within_bounds(lab, chain)
    stepped_before_start = chain.readings["b"][0][0] > step_at
    assert stepped_before_start or abs(report.host("b")["offset_ns"] - DAY) < 1_000_000


def test_the_user_can_choose_the_reference_or_give_an_offset(lab):
    run_chain(lab, "ab", rounds=200)
    lab.run("true", EEG_HOST="lonely")
    table = lab.tool(
        "merge",
        "-o",
        "b.eeg",
        "--reference",
        "b",
        "--offset",
        "lonely=-1.5s",
        lab.trace,
    ).stdout
    assert "given offset" in table
    report = lab.report("b.eeg")
    assert (
        report.host("b")["error_bound_ns"] == 0
        and report.host("a")["error_bound_ns"] > 0
    )
    assert abs(report.host("a")["offset_ns"] + DAY) < 10**7
    assert (
        report.host("lonely")["offset_ns"],
        report.host("lonely")["error_bound_ns"],
    ) == (-1_500_000_000, None)
    lonely = lab.report().host("lonely")
    assert (lonely["offset_ns"], lonely["aligned_by"]) == (0, "wall clock")
    assert (
        "conflict"
        in lab.tool("merge", "-o", "x.eeg", "--offset", "b=1s", lab.trace).stderr
    )
    assert "arrive before" in lab.report("x.eeg").lack("early_messages")
    assert (
        "no such host"
        in lab.tool(
            "merge", "-o", "x.eeg", "--reference", "z", lab.trace, status=1
        ).stderr
    )


class Network:
    """Namespaces `near` and `far`, joined by a wire with delay and loss."""

    def __init__(self, lab):
        need_root()
        self.lab = lab
        self.spaces = {side: f"eeg-{side}-{os.getpid()}" for side in ("near", "far")}

    def inside(self, side):
        return [need("ip"), "netns", "exec", self.spaces[side]]

    def shell(self, side, script):
        self.lab.run(*self.inside(side), "sh", "-ec", script, traced=False)

    def connect(self, *wire):
        for number, (side, space) in enumerate(self.spaces.items(), 1):
            self.lab.run(need("ip"), "netns", "add", space, traced=False)
            self.shell(
                side,
                f"ip tuntap add wire mode tap; ip addr add 10.9.0.{number}/24 dev wire; ip link set wire up",
            )
            self.lab.start(
                *self.inside(side),
                need("vde_switch"),
                "-s",
                self.lab.folder / side,
                "-t",
                "wire",
                traced=False,
                stdin=subprocess.PIPE,
            )
            wait_until((self.lab.folder / side / "ctl").exists, "vde_switch")
        self.lab.start(
            need("wirefilter"),
            "-v",
            f"{self.lab.folder}/near:{self.lab.folder}/far",
            *wire,
            traced=False,
            stdin=subprocess.PIPE,
        )

    def translate(self, side, hook, rule):
        chain = f"add chain nat {hook} {{ type nat hook {hook} priority 0; }}"
        self.shell(
            side, f"{need('nft')} 'add table nat; {chain}; add rule nat {hook} {rule}'"
        )

    def remove(self):
        self.lab.end_processes()
        for space in self.spaces.values():
            self.lab.run("ip", "netns", "del", space, traced=False, status=None)


@pytest.fixture
def network(lab):
    made = Network(lab)
    yield made
    made.remove()


def round_trip_ns(dump):
    return sum(
        median(
            receive["ts"] + receive["dur"] - send["ts"]
            for send, receive in dump.links
            if send["host"] == host
        )
        for host in "ab"
    )


def run_across(lab, network, protocol, address, port):
    chain = Chain(lab, protocol, 1000)
    chain.add("b", *CLOCKS["b"], 7000, wrap=network.inside("far"))
    chain.add("a", *CLOCKS["a"], 0, (address, port), wrap=network.inside("near"))
    chain.finish()
    dump, report, errors = assert_within_bounds(lab, chain)
    assert round_trip_ns(dump) > 1_900_000, "the wire did not delay"
    return dump, report, errors


@pytest.mark.slow
@pytest.mark.parametrize("translation", ["none", "service", "masquerade", "random"])
def test_symmetric_delay_with_jitter_loss_and_nat(lab, network, translation):
    network.connect("-d", JITTERY, "-l", "0.5")
    address, port = "10.9.0.2", 7000
    if translation != "none":
        address, port = "10.9.0.77", 80
        network.translate("near", "output", "tcp dport 80 dnat to 10.9.0.2:7000")
    if translation in ("masquerade", "random"):
        network.shell("near", "ip addr add 10.9.0.9/24 dev wire")
        rule = "snat to 10.9.0.9" + (" fully-random" if translation == "random" else "")
        network.translate("near", "postrouting", rule)
    dump, _, errors = run_across(lab, network, "tcp", address, port)
    assert len(dump.links) == 2000 and errors["b"] <= 100_000


@pytest.mark.slow
def test_udp_with_loss_and_nat(lab, network):
    network.connect("-d", JITTERY, "-l", "3", "-N")
    network.translate("far", "prerouting", "udp dport 53 dnat to 10.9.0.2:7000")
    dump, _, errors = run_across(lab, network, "udp", "10.9.0.2", 53)
    received = [event for event in dump.named("recvfrom") if event["bytes"]]
    assert len(dump.links) == len(received) < len(dump.named("send", "sendto"))
    assert errors["b"] <= 100_000


@pytest.mark.slow
def test_asymmetric_delay_is_inside_the_bound(lab, network):
    network.connect("-d", "LR3", "-d", "RL1")
    _, _, errors = run_across(lab, network, "tcp", "10.9.0.2", 7000)
    assert errors["b"] > 500_000


def test_loopback_ends_in_different_namespaces_are_strangers(lab):
    """Both namespaces see the same addresses and bytes; each has one traced end."""
    source = """if 1:
        import os, socket, subprocess, sys
        subprocess.run([sys.argv[3], "link", "set", "lo", "up"], check=True)
        listener = socket.create_server(("127.0.0.1", 7000))
        ends = [socket.create_connection(("127.0.0.1", 7000), source_address=("127.0.0.1", 7001)),
                listener.accept()[0]]
        for number, end in enumerate(ends):
            traced = {"LD_PRELOAD": sys.argv[2]} if number == int(sys.argv[1]) else {}
            code = ["os.write(0, b'ping')", "os.read(0, 4)"][number]
            subprocess.run([sys.executable, "-Sc", "import os;" + code], stdin=end, env={**os.environ, **traced})
        print(flush=True)
        sys.stdin.read()
    """
    for end in 0, 1:
        process = lab.start(
            need_user_namespaces(),
            "-rn",
            "/usr/bin/python3",
            "-Sc",
            source,
            end,
            lab.library,
            need("ip"),
            traced=False,
            EEG_DIR=lab.trace,
            stdin=subprocess.PIPE,
        )
        assert process.stdout.readline() == "\n"
    dump = lab.dump()
    assert len([e for e in dump.events if e.get("channel", "").startswith("tcp")]) == 2
    assert not dump.links


@pytest.mark.parametrize(
    "settings, limit",
    [
        ("hosts=1000 links=1500 rounds=30 seconds=2", 100_000),
        ("hosts=5 links=6 rounds=7200 seconds=3600 swing_ppm=10 period_s=900", 20_000),
    ],
    ids=["1000-hosts", "an-hour"],
)
@pytest.mark.slow
def test_generated_clusters(lab, settings, limit):
    lab.run(
        BUILD / "tests/generate", lab.trace, "truth=1", *settings.split(), traced=False
    )
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    dump, report = lab.dump("run.eeg"), lab.report("run.eeg")
    dump.assert_causal()
    assert len(dump.links) == len(dump.named("send"))
    bounds = {host["name"]: host["error_bound_ns"] for host in report["hosts"]}
    marks = [
        (e["host"], e["ts"] - int(e["object"], 16))
        for e in dump.named("pthread_mutex_trylock")
    ]
    origin = next(shift for host, shift in marks if host == "host0")
    assert all(abs(shift - origin) <= min(bounds[host], limit) for host, shift in marks)
