# SPDX-License-Identifier: Apache-2.0
"""What tracing costs a training job."""

import shutil
import statistics
import subprocess
import tempfile

import harness
import jobs
from harness import BUILD
from measuring import show


def race(job, scene, ranks, ways, **settings):
    """All ways are alive at once, and take turns. Gives the plain step, and the others' ratios to it."""
    bursts, racers, times = 60, {}, {name: [] for name in ways}
    shutil.rmtree(job.lab.trace, ignore_errors=True)
    for name, way in ways.items():
        folder = tempfile.mkdtemp(dir=job.lab.folder)
        racers[name] = job.start(
            scene,
            ranks,
            cwd=folder,
            stdin=subprocess.PIPE,
            BURSTS=bursts,
            **way,
            **settings,
        )
    for burst in range(bursts):
        for name in list(ways)[:: 1 if burst % 2 else -1]:
            print(file=racers[name].stdin, flush=True)
            times[name].append(int(racers[name].stdout.readline()))
    for process in racers.values():
        job.lab.finish(process)
    plain = times.pop("plain")
    ratios = (
        statistics.median(a / b for a, b in zip(one, plain)) for one in times.values()
    )
    return statistics.median(plain), *ratios


def train_on(work, version, script, pair):
    job = jobs.Job(harness.Lab(work), version, script)
    ways = {"plain": {"traced": False}, "ours": {}}
    profiled = {"profiled": {"traced": False, "PROFILE": 2}}
    step_ns, *ratios = race(job, "train", 1, ways | profiled, STEPS=50)
    steps = job.lab.section("steps")
    ops = sum(
        span["count"]
        for span in job.lab.report()["spans"]
        if span["name"] in {op["name"] for op in steps["ops"]} or span["folded"]
    ) / len(steps["steps"])
    ours, theirs = ((ratio - 1) * step_ns / ops for ratio in ratios)
    name = "Debian's PyTorch" if version == "debian" else version
    show(
        f"{name}: added to each op",
        f"{ours:.0f} ns",
        "less than its profiler",
        ours < theirs,
    )
    show("  by its own profiler", f"{theirs:.0f} ns")
    show(
        f"  a step of {ops:.0f} ops in {step_ns / 1e3:.0f} us takes",
        f"{ratios[0]:.2f} times",
    )
    for what, scene, ranks in ("one rank", "train", 1), ("two ranks", pair, 2):
        step_ns, ratio = race(
            job,
            scene,
            ranks,
            ways,
            STEPS=10,
            WIDTH=512 if version == "debian" else 1536,
        )
        show(
            f"  a step of {step_ns / 1e6:.1f} ms on {what} takes",
            f"{ratio:.3f} times",
            "at most 1.03",
            ratio <= 1.03,
        )


def transformer(work):
    versions = [path.name for path in BUILD.glob("frameworks/torch-*")]
    if not versions:
        print("skipped the transformer (sh tests/frameworks/install.sh build torch)")
        return
    job = jobs.Job(harness.Lab(work), versions[-1], "torch_job.py")
    step_ns, ratio = race(
        job, "transformer", 1, {"plain": {"traced": False}, "ours": {}}, STEPS=5
    )
    show(
        f"a GPT-2's step of {step_ns / 1e6:.1f} ms of CPU takes",
        f"{ratio:.3f} times",
        "at most 1.05",
        ratio <= 1.05,
    )
    sizes = []
    for steps in 100, 400:
        shutil.rmtree(job.lab.trace)
        job.run("transformer", STEPS=steps)
        sizes.append(sum(file.stat().st_size for file in job.lab.files()))
    kib = (sizes[1] - sizes[0]) / 300 / 1024
    show("  and adds to the trace", f"{kib:.1f} KiB", "at most 20", kib <= 20)


def training(work):
    if not (BUILD / "frameworks/tensorflow-2.22").exists():
        print(
            "skipped the frameworks (sh tools/deps.sh all; sh tests/frameworks/install.sh build)"
        )
        return
    for version in "debian", *(path.name for path in BUILD.glob("frameworks/torch-*")):
        train_on(work, version, "torch_job.py", "ddp")
    train_on(work, "tensorflow-2.22", "tf_job.py", "workers")
