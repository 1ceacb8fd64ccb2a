# SPDX-License-Identifier: Apache-2.0
"""Running tests/programs/faults.c, and reading the verdict on it."""

from harness import PROGRAMS, free_port, functions

FAULTS = PROGRAMS / "faults"


def path_of(lab, *options):
    """Checks that its parts add up."""
    path = lab.section("path", *options)
    causes, chain = path["causes"], path["chain"]
    assert path["path_ns"] == sum(cause["ns"] for cause in causes)
    assert path["path_ns"] == sum(path["states"].values())
    assert path["path_ns"] == sum(step["dur"] for step in chain)
    assert path["path_ns"] + path["idle_ns"] == path["end_ts"] - path["start_ts"]
    assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in zip(chain, chain[1:]))
    assert [cause["ns"] for cause in causes] == sorted(
        (c["ns"] for c in causes), reverse=True
    )
    return path


def assert_blames(lab, function, *states, options=()):
    path = path_of(lab, *options)
    top = path["causes"][0]
    told = [(cause["ns"], cause["text"]) for cause in path["causes"][:4]]
    assert function in functions(top) and top["state"] in states, told
    return top


def start_server(lab, name, address=None, wrap=(), **settings):
    address = address or f"127.0.0.1:{free_port()}"
    server = lab.start(*wrap, FAULTS, name, address, EEG_HOST="node2", **settings)
    assert server.stdout.buffer.raw.read(10) == b"listening\n"
    return server, address
