# SPDX-License-Identifier: Apache-2.0
"""Java, Node and asyncio: what reading them costs, how well it agrees with their own profilers, and whether it harms."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

from harness import BUILD, PYTHON, ROOT, free_port, need, wait_for_port
from measuring import cpu_seconds, output, show
from recording import ours, show_slowdown
from runtimes import SCENES, compile_java, program_of, sums_of
from services import SERVICES
from serving import lab_in

JAVAS, NODES = ("system", "java-25"), ("system", "node-26")


def cost_of_service(lab, name, *command):
    ports = {traced: free_port() for traced in (False, True)}
    servers = {t: lab.start(*command, port, traced=t) for t, port in ports.items()}

    def cpu(traced, seconds=1):
        before = cpu_seconds([servers[traced].pid])
        said = output(
            "wrk", "-t1", "-c16", f"-d{seconds}", f"http://127.0.0.1:{ports[traced]}/"
        )
        spent = cpu_seconds([servers[traced].pid]) - before
        return spent / int(re.search(r"(\d+) requests in", said)[1])

    for traced, port in ports.items():
        wait_for_port(port)
        cpu(traced, 2 if "asyncio" in name else 8)
    show_slowdown(
        f"{name}: CPU for a request of {1e6 * cpu(False):.0f} us", cpu, 12, 1.05
    )


def catalogues(work):
    classes = compile_java(work, SERVICES / "Catalogue.java")
    commands = {
        "Java": (
            need("java"),
            "-Djava.net.preferIPv4Stack=true",
            "-cp",
            classes,
            "Catalogue",
        ),
        "Node": (need("node"), SERVICES / "catalogue.js"),
        "asyncio": (PYTHON, SERVICES / "catalogue.py"),
    }
    for name, command in commands.items():
        lab = lab_in(work / name)
        try:
            cost_of_service(lab, name, *command)
        finally:
            lab.end_processes()


def our_shares(work, command, module, skips_native):
    shutil.rmtree(work / "trace", ignore_errors=True)
    output(*command, **ours(work / "trace"))
    counts = Counter()
    for line in output(BUILD / "eeg-dump", "--json", work / "trace").splitlines():
        event = json.loads(line)
        stack = event["stack"] if event.get("name") == "sample" else []
        own = [f for f in stack[: None if skips_native else 1] if f["module"] == module]
        if own and not any("CollectGarbage" in f["function"] for f in stack):
            counts[own[0]["function"]] += 1
    return counts


def jfrs_shares(work, command):
    recording = f"-J-XX:StartFlightRecording=filename={work}/run.jfr,settings=profile"
    output(command[0], recording, *command[1:])
    jfr = Path(command[0]).resolve().with_name("jfr")
    said = output(
        jfr,
        "print",
        "--events",
        "ExecutionSample",
        "--stack-depth",
        1,
        work / "run.jfr",
    )
    tops = re.findall(r"stackTrace = \[\s+([^(\s]+)\(", said)
    return Counter(".".join(top.split(".")[-2:]) for top in tops)


def nodes_shares(work, command):
    output(
        command[0],
        "--cpu-prof",
        f"--cpu-prof-dir={work}",
        "--cpu-prof-name=run",
        *command[1:],
    )
    profile = json.loads((work / "run").read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    callers = {c: node for node in nodes.values() for c in node.get("children", [])}
    counts = Counter()
    for node in map(nodes.get, profile["samples"]):
        while node and not node["callFrame"]["url"]:
            node = callers.get(node["id"])
        if node:
            counts[node["callFrame"]["functionName"] or "<anonymous>"] += 1
    return counts


def show_agreement(name, own, theirs):
    top = [function for function, _ in theirs.most_common(10)]
    worst = max(abs(own[f] / own.total() - theirs[f] / theirs.total()) for f in top)
    what = f"{name}: {top[0][:22]} has {theirs[top[0]] / theirs.total():.1%}"
    show(what, f"{100 * worst:.1f} points", "within 5", worst <= 0.05)


def profilers(work):
    """Of the ten functions that the runtime's own profiler names most, by their own time."""
    method = 'static java.util.List<String> f{0}(java.util.List<Integer> all) {{ return all.stream().filter(n -> n > {0}).map(n -> n + "").collect(java.util.stream.Collectors.toList()); }}'
    for i in range(40):
        body = "\n".join(method.format(n) for n in range(150))
        (work / f"C{i}.java").write_text(f"class C{i} {{ {body} }}")
    for version in JAVAS:
        command = program_of(version, "javac"), "-d", work, *work.glob("*.java")
        own = our_shares(work, command, "[java]", False)
        show_agreement(f"javac, {version}", own, jfrs_shares(work, command))
    tsc = Path(need("tsc")).resolve()
    options = (
        "--allowJs --checkJs --noEmit --target es2020 --lib es2020,dom,dom.iterable"
    )
    web = ROOT / "tools/view/web"
    for version in NODES:
        command = (
            program_of(version, "node"),
            tsc,
            *options.split(),
            "--typeRoots",
            web,
            *web.glob("*.js"),
        )
        own = our_shares(work, command, "[javascript]", True)
        show_agreement(f"tsc, {version}", own, nodes_shares(work, command))


def soak(work):
    """All at once, for SOAK_SECONDS."""
    classes, seconds = (
        compile_java(work, SCENES / "Churn.java"),
        int(os.environ.get("SOAK_SECONDS", 600)),
    )
    commands = {
        **{
            f"Java, {v}": (program_of(v, "java"), "-Xmx256m", "-cp", classes, "Churn")
            for v in JAVAS
        },
        **{
            f"Node, {v}": (program_of(v, "node"), "--expose-gc", SCENES / "churn.js")
            for v in NODES
        },
        "Python, system": (PYTHON, SCENES / "churn.py"),
        "Python, 3.14t": (program_of("python-3.14t", "python"), SCENES / "churn.py"),
    }
    lab = lab_in(work / "soak")
    try:
        expected = {n: lab.run(*c, 0, traced=False).stdout for n, c in commands.items()}
        running = {
            name: lab.start("sh", "-c", 'exec "$@" >"$0"', name, *command, seconds)
            for name, command in commands.items()
        }
        for name, process in running.items():
            status = lab.finish(process, status=None, limit=seconds + 120).returncode
            out = (lab.folder / name).read_text()
            is_same = not status and sums_of(out) == sums_of(expected[name])
            figure = f"{out.count('sum ')} rounds" if is_same else f"status {status}"
            show(f"{name}: {seconds} s of churn", figure, "no change", is_same)
    finally:
        lab.end_processes()
