# SPDX-License-Identifier: Apache-2.0
"""Traces programs whose fault is known, and scores the first finding. See README.md."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

LONGEST_FINDING = 400
SECONDS = 150
COMMANDS = {
    "traced": 'LD_PRELOAD="$BUILD/libeegpre.so" EEG_DIR="$TRACE" exec "$@"',
    "ask": 'exec "$BUILD/eeg-report" --json "$@" "$TRACE" >"$TRACE.json"',
}
RECORDED = {"traced": 'exec "$BUILD/eeg-record" -o "$TRACE" -- "$@"'}
# lib/server.sh attaches to these once they are under load.
ATTACHED = {"traced": 'echo $$ >>"$TRACE.pids"; exec "$@"'}
# The pid namespace ends whatever a case leaves running.
CONFINED = "unshare", "--net", "--pid", "--mount-proc", "--kill-child", "bash", "-c"
SCRIPT = (
    'ip link set lo up && bash -e "$CASE/case.sh" && { [ -e "$TRACE.json" ] || ask; }'
)


def header(case, key):
    return re.findall(rf"^# {key}: *(.*\S)", (case / "case.sh").read_text(), re.M)


def first_finding(case, options, work):
    (work / "bin").mkdir()
    mode = RECORDED if options.record else ATTACHED if options.attach else {}
    for name, body in (COMMANDS | mode).items():
        (work / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (work / "bin" / name).chmod(0o755)
    settings = {
        "BUILD": options.build,
        "CASE": case,
        "TRACE": work / "trace",
        "FIXED": "1" * options.fixed,
        "PYTHON": options.build / "cases/main/bin/python",
        "PYTHONDONTWRITEBYTECODE": 1,
        "PATH": f"{work}/bin:{os.environ['PATH']}",
    }
    with open(work / "log", "w") as log:
        subprocess.run(
            [*CONFINED, SCRIPT],
            cwd=work,
            env=os.environ | {name: str(value) for name, value in settings.items()},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            timeout=SECONDS,
            check=True,
        )
    findings = json.loads((work / "trace.json").read_text())["findings"]
    return findings[0]["text"][:LONGEST_FINDING] if findings else ""


def score(case, finding, fixed):
    if all(re.search(pattern, finding) for pattern in header(case, "right")):
        return "WRONG" if fixed else "right"
    if fixed:
        return "right"
    blames = any(re.search(pattern, finding) for pattern in header(case, "wrong"))
    return "WRONG" if blames else "miss"


def try_case(case, options):
    if "training.sh" in (case / "case.sh").read_text():
        if not (options.build / "cases/training").exists():
            return "skipped", "run tests/cases/install.sh BUILD training"
    work = Path(tempfile.mkdtemp(prefix=f"case-{case.name}-"))
    work.chmod(0o777)
    try:
        finding = first_finding(case, options, work)
        return score(case, finding, options.fixed), finding
    except subprocess.SubprocessError:
        log = (work / "log").read_text(errors="replace")
        return "broken", " ".join(log.split())[-200:]
    finally:
        if options.keep:
            print(f"{'kept':7} {case.name:26} {work}")
        else:
            shutil.rmtree(work)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda text: Path(text).resolve())
    parser.add_argument("names", nargs="*", help="cases, or kinds; all by default")
    parser.add_argument("--record", action="store_true", help="use eeg-record")
    parser.add_argument("--attach", action="store_true", help="attach to servers")
    parser.add_argument("--fixed", action="store_true", help="run without the fault")
    parser.add_argument("--keep", action="store_true", help="keep traces and logs")
    options = parser.parse_intermixed_args()
    if os.geteuid():
        parser.error("each case gets namespaces of its own, which needs root")
    cases = [
        script.parent
        for script in sorted(Path(__file__).resolve().parent.glob("*/case.sh"))
        if not options.names
        or {script.parent.name, *header(script.parent, "kind")} & set(options.names)
        if not options.fixed or header(script.parent, "fixed")
        if not options.attach or re.search("^load ", script.read_text(), re.M)
    ]
    if not cases:
        parser.error("no such case")
    scores = Counter()
    for case in cases:
        verdict, finding = try_case(case, options)
        scores[verdict] += 1
        print(f"{verdict:7} {case.name:26} {finding}", flush=True)
    print(f"Of {len(cases)}:", ", ".join(f"{n} {what}" for what, n in scores.items()))


main()
