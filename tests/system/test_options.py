# SPDX-License-Identifier: Apache-2.0
"""Options and environment, as people really give them to the tools."""

import http.server
import re
import threading

import pytest
from harness import LIBRARY, PROGRAMS, ROOT, TOOLS, wait_until

pytestmark = pytest.mark.tools

COMMANDS = sorted(main.parent.name for main in ROOT.glob("tools/*/main.c"))
READERS = [
    ["report"],
    ["dump"],
    ["merge", "-o", "out"],
    ["top", "--once"],
    ["view", "--html", "out"],
    ["export", "-f", "csv", "-o", "out"],
    ["query", "select count(*) from events"],
]
SHIP = ["ship", "--clickhouse", "http://127.0.0.1:1"]


def record(lab, **settings):
    lab.run(PROGRAMS / "loop", 1, 10, EEG_DETAIL="all", **settings)


@pytest.mark.parametrize("tool", READERS, ids=lambda tool: tool[0])
def test_the_default_trace_is_eeg_dir(lab, tool):
    record(lab)
    for value in lab.trace, " trace\t\r\n", "~/trace":
        lab.tool(*tool, EEG_DIR=value, HOME=lab.folder)
    lab.tool(*tool, EEG_DIR="~", HOME=lab.trace)
    lab.trace.rename(lab.folder / "eeg-trace")
    lab.tool(*tool, EEG_DIR=" \r")


@pytest.mark.parametrize("tool", [*READERS, SHIP, ["ctl", "pause"]], ids=lambda t: t[0])
def test_a_missing_eeg_dir_is_named_and_is_never_a_machine(lab, tool):
    assert "a:b: No such file" in lab.tool(*tool, EEG_DIR="a:b", status=1).stderr


def test_a_tilde_that_the_shell_left_is_home(lab):
    record(lab)
    lab.tool("merge", "--output=~/run.eeg", "--sysroot=~", "~/trace", HOME=lab.folder)
    assert lab.report("run.eeg").counts["pthread_mutex_lock"] == 10
    assert "~trace: No such" in lab.tool("dump", "~trace", status=1).stderr


def test_a_return_at_the_end_of_a_line_is_dropped(lab):
    record(lab)
    lab.tool("merge", "trace\r", "-o", "run.eeg\r")
    lab.tool("export", "-o", "out", "run.eeg", "--run=1\r", "-f", "csv\r")
    assert lab.tool("report", "run.eeg", "--json\r").stdout.startswith("{")


def test_lists_are_read_however_they_are_spaced(lab):
    for host in "abc":
        record(lab, EEG_HOST=host)
    pids = {each["host"]: each["pid"] for each in lab.report()["processes"]}
    a, b = pids["a"], pids["b"]
    for words in [
        ["--pid", f"{a}, {b}"],
        ["--pid", f"{a},", b],
        ["--pid", f"{a}\n{b}\n"],
        [f"--pid={a} ,\t{b},"],
        ["--host", "a, b"],
        ["--host", "a,", "b"],
        ["--host", "a,b,"],
    ]:
        for arguments in [*words, lab.trace], [lab.trace, *words]:
            chosen = lab.report(*arguments)["processes"]
            assert {each["pid"] for each in chosen} == {a, b}, arguments
    for option in "--pid= ,", "--host=":
        assert "needs a value" in lab.tool("dump", option, status=2).stderr
    lab.tool("merge", "-o", "run.eeg", "--offset", "b = -1m 30s", lab.trace)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_tool_carries_the_note_that_keeps_the_library_off(lab, command):
    tool = TOOLS / f"eeg-{command}"
    notes = lab.run("readelf", "-nW", tool, traced=False).stdout
    assert re.search(r"\n +EEG +0x00000000\s+NT_VERSION", notes)
    segments = lab.run("readelf", "-lW", tool, traced=False).stdout
    assert segments.count(".note.eeg") == 2  # a LOAD's, and a NOTE's


@pytest.mark.parametrize(
    "before, after",
    [("{0}", "unset"), ("libm.so.6 {0}:libz.so.1:{0}", "libm.so.6:libz.so.1")],
)
@pytest.mark.parametrize(
    "tool",
    [["dump", "node:x"], ["top", "node:x"], ["view", "trace"]],
    ids=lambda tool: tool[0],
)
def test_helpers_do_not_inherit_the_library(lab, tool, before, after):
    record(lab)
    for name in "ssh", "xdg-open":
        helper = lab.folder / name
        helper.write_text(
            '#!/bin/sh\necho "${LD_PRELOAD-unset}" >new; /bin/mv new seen\n'
        )
        helper.chmod(0o755)
    lab.start(
        TOOLS / f"eeg-{tool[0]}",
        *tool[1:],
        LD_PRELOAD=before.format(LIBRARY),
        EEG_DIR="own",
        PATH=lab.folder,
        BROWSER="any",
    )
    wait_until((lab.folder / "seen").exists, "the helper")
    assert (lab.folder / "seen").read_text() == after + "\n"


def headers_sent(lab, **settings):
    seen = {}

    class Collector(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            seen.update(self.headers)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        result = lab.tool("export", "-f", "otlp", "-o", url, lab.trace, **settings)
    return {key: seen[key] for key in seen if key.startswith("x-")}, result.stderr


def test_otlp_headers_may_have_white_space_round_each_part(lab):
    record(lab)
    given = " x-a = 1 ,\tx-b\t=Bearer%20k%2C== , ,x-c=,x-d=a%0d%0ax-e: 1\r"
    headers, warnings = headers_sent(lab, OTEL_EXPORTER_OTLP_HEADERS=given)
    assert headers == {"x-a": "1", "x-b": "Bearer k,==", "x-c": "", "x-d": "ax-e: 1"}
    assert "HEADERS" not in warnings


def test_a_malformed_otlp_header_is_told_without_its_text(lab):
    record(lab)
    headers, warnings = headers_sent(
        lab,
        OTEL_EXPORTER_OTLP_HEADERS="x-general=1",
        OTEL_EXPORTER_OTLP_TRACES_HEADERS="x-a=1,x-b: secret,x- c=secret,=secret",
    )
    assert headers == {"x-a": "1"}
    assert "entry 2 is not NAME=VALUE; 3 left out" in warnings
    assert "secret" not in warnings
