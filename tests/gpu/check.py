# SPDX-License-Identifier: Apache-2.0
"""`make check-gpu`: check.py KIT [CHECK...]. It needs only the kit, nvcc and PyTorch."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
KIT = Path(sys.argv[1]).resolve()
CUPTI = {"EEG_ENABLE": "cupti"}
ADD_ONE = "void demo::add_one<float>(float*, int)"


def with_folders(*folders):
    paths = [os.environ.get("LD_LIBRARY_PATH"), *map(str, folders)]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, paths))}


def run(*command, traced=True, status=0, libraries=(), **settings):
    shutil.rmtree("trace", ignore_errors=True)
    if traced:
        settings |= {"LD_PRELOAD": str(KIT / "libeegpre.so"), "EEG_DIR": "trace"}
    environment = os.environ | with_folders(*libraries, KIT / "unwinder") | settings
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == status, (done.returncode, done.stderr[-2000:])
    return done.stdout


def job(scene, **settings):
    return json.loads(
        run(sys.executable, TESTS / "gpu/jobs.py", scene, **settings).splitlines()[-1]
    )


def tool(name, *words):
    command = KIT / f"tools/eeg-{name}", *words, "trace"
    environment = os.environ | {"LD_LIBRARY_PATH": str(KIT / "tools")}
    return subprocess.check_output(
        command, env=environment, text=True, stderr=subprocess.DEVNULL
    )


def report(*section):
    return json.loads(tool("report", *section, "--json"))


def lack_of_times():
    return " ".join(
        lack["text"] for lack in report()["lacks"] if lack["kind"] == "device_times"
    )


def runs_of(part):
    return sum(
        kernel["runs"] for kernel in report()["kernels"] if part in kernel["name"]
    )


def assert_path_waits(busy_ns, name=""):
    causes = report("path")["causes"]
    ns = sum(c["ns"] for c in causes if c["state"] == "device" and name in c["name"])
    assert ns > 0.8 * busy_ns, (ns, busy_ns, [c["text"] for c in causes[:8]])


def nvcc_programs():
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    libraries = toolkit / "lib64", toolkit / "extras/CUPTI/lib64"
    for runtime in "static", "shared":
        source = TESTS / "cuda/kernels.cu"
        run("nvcc", "-g", f"-cudart={runtime}", source, "-o", "kernels", traced=False)
        assert "last value 10" in run("./kernels", libraries=libraries)
        kernels = [
            (k["name"], k["launches"], k["total_ns"]) for k in report()["kernels"]
        ]
        assert kernels == [(ADD_ONE, 10, None)], kernels
        assert "CUPTI was off" in lack_of_times()
        assert "last value 10" in run("./kernels", libraries=libraries, **CUPTI)
        assert runs_of(ADD_ONE) == 10 and not lack_of_times(), lack_of_times()


def blocking_copy():
    assert_path_waits(job("copy")["busy_ns"])
    assert_path_waits(job("copy", **CUPTI)["busy_ns"], "spin_kernel")


def blocking_free():
    assert_path_waits(job("free")["busy_ns"])
    assert_path_waits(job("free", **CUPTI)["busy_ns"], "spin_kernel")


def events_between_streams():
    assert_path_waits(job("streams", **CUPTI)["busy_ns"], "spin_kernel")


def nccl_group():
    job("nccl", **CUPTI)
    since = min(step["ts"] for step in report("steps")["steps"])
    events = map(json.loads, tool("dump", "--json", f"--from={since}ns").splitlines())
    calls = [e for e in events if e["kind"] == "call" and e["name"] == "ncclAllReduce"]
    assert (
        len({(c["communicator"], c["comm_rank"], c["comm_size"]) for c in calls}) == 1
    ), calls[:3]
    assert calls[0]["comm_size"] == 1
    assert all(a["sequence"] < b["sequence"] for a, b in zip(calls, calls[1:]))
    assert "No rank stands out" not in tool("report", "steps")
    first = report()["findings"][0]
    assert first["unit"] == "step", first
    return first["text"]


def cuda_graph():
    seen = job("graph", **CUPTI)
    assert runs_of("sin_kernel") == seen["replays"]
    assert seen == job("graph", traced=False)


def torch_compile():
    cache = {
        "TORCHINDUCTOR_CACHE_DIR": os.path.abspath("cache"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
    plain = job("compiled", traced=False, **cache)
    assert job("compiled", **cache, **CUPTI) == plain
    assert runs_of("triton_") == plain["calls"]


def kill():
    job("killed", status=-9, **CUPTI)
    assert runs_of("spin_kernel") == 2


def same_as_the_profiler():
    theirs = job("profiled", traced=False)
    job("train", **CUPTI)
    ours = {kernel["name"]: kernel for kernel in report()["kernels"] if kernel["runs"]}
    counts = {name: kernel["runs"] for name, kernel in ours.items()}
    assert counts == theirs["counts"], counts.items() ^ theirs["counts"].items()
    ratios = [
        ours[name]["total_ns"] / ns
        for name, ns in theirs["times"].items()
        if ns > sum(theirs["times"].values()) / 20
    ]
    assert ratios and all(0.8 < ratio < 1.25 for ratio in ratios), ratios
    assert job("profiled", **CUPTI)["counts"] == theirs["counts"]
    assert "own profiler" in lack_of_times(), lack_of_times()
    return f"{len(ours)} kernels; the largest take {min(ratios):.2f} to {max(ratios):.2f} of its times"


def no_word_without_work():
    for settings in {}, CUPTI:
        job("no_work", **settings)
        assert "CUPTI" not in tool("report")


def overhead():
    plain = job("train", traced=False)["step_ns"]
    calls, timed = (
        job("train", **settings)["step_ns"] / plain for settings in ({}, CUPTI)
    )
    return f"a step of {plain / 1e6:.1f} ms takes {calls:.3f} times as long, and {timed:.3f} with CUPTI"


CHECKS = (
    *(blocking_copy, blocking_free, events_between_streams, nccl_group, kill),
    *(same_as_the_profiler, overhead, cuda_graph, no_word_without_work),
    *(nvcc_programs, torch_compile),
)


def main():
    if not Path("/dev/nvidiactl").exists():
        print("check-gpu: skipped, since this machine has no NVIDIA GPU")
        return 0
    chosen = [
        check for check in CHECKS if check.__name__ in sys.argv[2:] or not sys.argv[2:]
    ]
    failures = 0
    for check in chosen:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                verdict = f"ok  {check() or ''}"
            except Exception:
                verdict = f"FAILED\n{traceback.format_exc()[-3000:]}"
                failures += 1
            os.chdir(KIT)
        print(
            f"{check.__name__:24} {time.monotonic() - start:4.0f} s  {verdict}",
            flush=True,
        )
    return failures or not chosen


sys.exit(main())
