# SPDX-License-Identifier: Apache-2.0
"""What-ifs, against what the changed program then takes."""

import contextlib
import json
import shutil

from harness import BUILD, LIBRARY, PYTHON, ROOT
from measuring import output, show, timed

SHAPES = {
    (BUILD / "tests/bench/shapes",): "fork-join children barrier convoy semaphores "
    "conditions pipeline requests file-lock",
    (
        PYTHON,
        ROOT / "tests/bench/shapes.py",
    ): "thread-pool process-pool prefetch command",
}


def try_shape(trace, *command):
    output(*command, 1, LD_PRELOAD=str(LIBRARY), EEG_DIR=str(trace))
    for left, option in (0, "--without=slow"), (0.5, "--faster=slow=50%"):
        said = json.loads(
            output(BUILD / "eeg-report", "whatif", "--json", option, trace)
        )
        measured_ns = 1e9 * min(timed(output, *command, left) for _ in range(3))
        error = 100 * (said["after_ns"] - measured_ns) / said["before_ns"]
        show(
            f"what-if, {command[-1]}, {option}",
            f"{error:+.1f}%",
            "within 10",
            abs(error) <= 10,
        )
    shutil.rmtree(trace)


def whatif(work):
    with contextlib.chdir(work):
        for program, shapes in SHAPES.items():
            for shape in shapes.split():
                try_shape(work / "trace", *program, shape)
