# SPDX-License-Identifier: Apache-2.0
"""CUDA without a GPU: NVIDIA's own libraries and headers, over doubles."""

import shutil
import sys
from collections import Counter

import pytest
from cuda import has_gpu, same_traced, toolkit
from harness import NOBODY, PYTHON, ROOT, encloses, functions, need_root
from jobs import installed

sys.path.insert(0, str(ROOT))
from tools.signatures.headers import Headers  # noqa: E402

ADD = "void add<float>(float*, int)"
ADD_ONE = "void demo::add_one<float>(float*, int)"
WORK_NS = 20_000_000
DRIVER_CALLS = Counter(
    "cuInit cuMemAlloc cuStreamCreate cuStreamCreate cuModuleGetFunction"
    " cuMemcpyHtoDAsync cuMemsetD32Async cuModuleEnumerateFunctions cuEventCreate"
    " cuLaunchKernel cuEventRecord cuGraphLaunch cuLaunchKernelEx cuEventSynchronize"
    " cuStreamSynchronize cuMemcpy2D cuLaunchKernel cuCtxSynchronize cuLaunchKernel"
    " cuMemFree".split()
)


@pytest.fixture
def no_gpu():
    if has_gpu():
        pytest.skip("is about machines with no GPU; make check-gpu is for this one")


def driver_calls(dump):
    names = (e["name"] for e in dump.events if e["kind"] == "call")
    return Counter(n for n in names if n.startswith("cu") and n != "cuGetProcAddress")


def run_driver_user(lab, *route, flags=(), driver=None, cupti=None, **settings):
    kit = toolkit()
    driver = driver or kit.driver_double
    linked = ("-DLINKED", driver) if route[0] == "linked" else ()
    program = kit.compile("driver_user.c", "driver_user", *linked, *flags)
    path = ":".join(str(file.parent) for file in (driver, cupti) if file)
    same_traced(lab, program, *route, LD_LIBRARY_PATH=path, **settings)


def pick(event, *names):
    return tuple(event.get(name) for name in names)


@pytest.mark.tools
@pytest.mark.parametrize(
    ("route", "flags"),
    [
        ("linked", "-Wl,-z,lazy"),
        ("linked", "-Wl,-z,now,-z,relro -fno-plt"),
        ("dlsym", ""),
        ("look-up", ""),
        ("per-thread", ""),
    ],
)
def test_driver_calls_are_decoded_by_every_route(lab, route, flags):
    run_driver_user(lab, route, flags=flags.split())
    dump = lab.dump()
    assert driver_calls(dump) == DRIVER_CALLS
    fields = "kernel", "grid", "block", "stream", "status"
    default = "0x2" if route == "per-thread" else "0x0"
    launches = dump.named("cuLaunchKernel", "cuLaunchKernelEx")
    assert [pick(launch, *fields) for launch in launches] == [
        (ADD, [1, 2, 3], [4, 5, 6], "0x4", None),
        ("enumerated", [7, 8, 9], [10, 11, 12], "0x5", None),
        (ADD, [1, 1, 1], [1, 1, 1], default, None),
        (None, [1, 1, 1], [1, 1, 1], default, 1),
    ]
    assert functions(launches[0])[:2] == ["launch_and_wait", "main"]
    copies = dump.named("cuMemcpyHtoDAsync", "cuMemsetD32Async", "cuMemcpy2D")
    assert [pick(copy, "direction", "bytes") for copy in copies] == [
        ("host to device", 2000),
        ("fill", 1000),
        ("device to host", 3000),
    ]
    memory = [pick(e, "object", "bytes") for e in dump.named("cuMemAlloc", "cuMemFree")]
    assert memory == [("0x7001000", 4096), ("0x7001000", None)]
    record, wait = dump.named("cuEventRecord", "cuEventSynchronize")
    assert record["event"] == wait["event"]


@pytest.mark.tools
def test_without_cupti_no_kernel_has_a_time(lab):
    run_driver_user(lab, "linked", cupti=toolkit().cupti_double)
    report = lab.report()
    assert "CUPTI was off" in report.lack("device_times")
    kernel = report["kernels"][0]
    assert pick(kernel, "name", "launches", "total_ns", "max_ns") == (
        ADD,
        2,
        None,
        None,
    )
    assert not any(total["bytes_per_s"] for total in report["transfers"])
    assert not any(event["kind"] == "device" for event in lab.dump().events)


@pytest.mark.tools
def test_launches_may_have_any_number_of_shapes(lab):
    script = """
        import ctypes as c, sys
        driver, kernel = c.CDLL(sys.argv[1]), c.c_void_p()
        driver.cuModuleGetFunction(c.byref(kernel), None, b"step")
        for x in 2 * [*range(1, 5001)]:
            driver.cuLaunchKernel(kernel, x, 2, 3, 4, x % 7 + 1, 6, 0, None, None, None)
    """
    lab.python(script, toolkit().driver_double)
    launches = lab.dump().named("cuLaunchKernel")
    assert [pick(launch, "kernel", "grid", "block") for launch in launches] == 2 * [
        ("step", [x, 2, 3], [4, x % 7 + 1, 6]) for x in range(1, 5001)
    ]


def test_a_driver_with_no_init_is_found_through_dlsym(lab):
    driver = toolkit().library("driver_double.c", "bare/libcuda.so.1", "-nostartfiles")
    run_driver_user(lab, "look-up", driver=driver)
    assert driver_calls(lab.dump()) == DRIVER_CALLS


def test_a_version_from_the_future_is_left_alone(lab):
    run_driver_user(lab, "look-up", 99000)
    assert driver_calls(lab.dump()) == DRIVER_CALLS - Counter(["cuMemFree"])
    assert "cuMemFree: that version" in lab.report().lack("unhooked")


def test_cuda_can_be_disabled(lab):
    run_driver_user(lab, "linked", EEG_DISABLE="cuda")
    assert not driver_calls(lab.dump())
    assert "EEG_DISABLE=cuda" in lab.report().lack("disabled")


@pytest.mark.tools
@pytest.mark.parametrize("route", ["linked", "per-thread"])
def test_cupti_times_are_linked_to_launches_and_waits(lab, route):
    run_driver_user(lab, route, cupti=toolkit().cupti_double, EEG_ENABLE="cupti")
    dump = lab.dump()
    launches = dump.links_of("launch")
    assert Counter((call["name"], work["name"]) for call, work in launches) == {
        ("cuMemcpyHtoDAsync", "host to device"): 1,
        ("cuMemsetD32Async", "fill"): 1,
        ("cuLaunchKernel", ADD): 2,
        ("cuGraphLaunch", "node"): 3,
        ("cuLaunchKernelEx", "enumerated"): 1,
        ("cuMemcpy2D", "device to host"): 1,
    }
    for call, work in launches:
        assert work["ts"] >= call["ts"] and work["dur"] == WORK_NS
        assert work["device"] == "GPU 3"
        # The double has no per-thread form of the copy.
        if call["name"] != "cuMemcpy2D":
            assert work["queue"] == int(call["stream"], 16)
    # The last work that each waits for, unless that was over before the wait began.
    awaited = {
        "cuEventSynchronize": dump.named(ADD)[0],
        "cuStreamSynchronize": dump.named("node")[-1],
        "cuMemcpy2D": dump.named("device to host")[0],
        "cuCtxSynchronize": dump.named(ADD)[1],
    }
    expected = [(work, dump.named(name)[0]) for name, work in awaited.items()]
    expected = [
        (work, wait) for work, wait in expected if work["ts"] + WORK_NS > wait["ts"]
    ]
    assert [link for link in dump.links_of("wakeup") if "device" in link[0]] == expected

    report = lab.report()
    assert not report.lack("device_times")
    kernels = {
        k["name"]: pick(k, "launches", "runs", "total_ns") for k in report["kernels"]
    }
    assert kernels == {
        "node": (0, 3, 3 * WORK_NS),
        ADD: (2, 2, 2 * WORK_NS),
        "enumerated": (1, 1, WORK_NS),
    }
    rates = {total["direction"]: total["bytes_per_s"] for total in report["transfers"]}
    assert rates == {
        "host to device": 100_000,
        "device to host": 150_000,
        "fill": 50_000,
    }
    lab.tool("merge", "-o", "once.eeg", lab.trace)
    lab.tool("merge", "-o", "twice.eeg", "once.eeg", "once.eeg")
    assert lab.dump("twice.eeg").events == dump.events


@pytest.mark.parametrize("problem", ["taken", "real"])
def test_cuptis_refusal_is_reported(lab, problem, no_gpu):
    kit = toolkit()
    cupti = kit.cupti_double if problem == "taken" else kit.find("libcupti.so.13")
    run_driver_user(lab, "linked", cupti=cupti, EEG_ENABLE="cupti", DOUBLE_TAKEN=1)
    assert "missing from CUPTI: CUPTI_ERROR_" in lab.report().lack("device_times")
    assert driver_calls(lab.dump()) == DRIVER_CALLS


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_nvcc_programs_reach_the_driver_through_the_hooks(lab, runtime):
    kit = toolkit()
    same_traced(lab, kit.kernels[runtime], LD_LIBRARY_PATH=kit.driver_double.parent)
    report, dump = lab.report(), lab.dump()
    assert report.counts["cuGetProcAddress"] > 400
    assert report.counts["cuInit"] == 1
    assert "main" in functions(dump.named("cuInit")[0])
    assert not report.lack("unhooked")


@pytest.mark.slow
def test_nvidias_own_driver_answers_look_ups_as_it_does_untraced(lab, no_gpu):
    """As root, it would make device files."""
    need_root()
    lab.share_library()
    lab.trace.mkdir()
    lab.trace.chmod(0o777)
    program = shutil.copy(toolkit().kernels["static"], lab.folder)
    driver = shutil.copy(next(installed("libcuda").rglob("libcuda.so.1")), lab.folder)
    settings = {"user": NOBODY, "LD_LIBRARY_PATH": lab.folder}
    assert "cudaErrorNoDevice" in same_traced(lab, program, **settings)
    script = """if True:
        import ctypes as c, sys
        driver, found, version = c.CDLL(sys.argv[1]), c.c_void_p(), c.c_int()
        print(driver.cuGetProcAddress_v2(b"cuDriverGetVersion", c.byref(found), 12000, c.c_uint64(0), None))
        print(c.CFUNCTYPE(c.c_int, c.c_void_p)(found.value)(c.byref(version)), version.value > 12000)
    """
    assert same_traced(lab, PYTHON, "-Sc", script, driver, **settings) == "0\n0 True\n"
    report = lab.report()
    assert (
        report.counts["cuGetProcAddress"] > 400
        and report.counts["cuDriverGetVersion"] >= 2
    )
    assert [call["status"] for call in lab.dump().named("cuInit")] == [100]
    assert not report.lack("unhooked") and not report.lack("device_times")


def test_a_machine_without_cuda_still_has_none(lab, no_gpu):
    assert "cudaSuccess" not in same_traced(lab, toolkit().kernels["static"])
    assert not driver_calls(lab.dump())
    lab.python("""
        import ctypes
        for name in "cuInit", "cudaMalloc", "ncclAllReduce", "clFinish":
            assert not hasattr(ctypes.CDLL(None), name)
    """)


def test_the_shared_runtime_gives_launches_their_names(lab, no_gpu):
    same_traced(lab, toolkit().kernels["shared"])
    dump = lab.dump()
    launches = [event for event in dump.events if "Launch" in event["name"]]
    shapes = [pick(launch, "kernel", "grid", "block") for launch in launches]
    assert shapes == [(ADD_ONE, [4096, 1, 1], [256, 1, 1])] * 10
    copies = [pick(copy, "direction", "bytes") for copy in dump.named("cudaMemcpy")]
    assert copies == [("host to device", 4 << 20), ("device to host", 4 << 20)]
    assert all(event["status"] for event in dump.named("cudaMalloc", "cudaMemcpy"))


def test_python_may_load_both_runtimes_privately(lab):
    script = """if True:
        import ctypes as c, sys
        for path in sys.argv[1:]:
            runtime, version = c.CDLL(path), c.c_int()
            runtime.cudaRuntimeGetVersion(c.byref(version))
            rest = [0, 0x120] if version.value < 13000 else [0, 0, 0x130]
            print(version.value // 1000, runtime.cudaMemPrefetchAsync(None, 0, *rest) != 0)
    """
    runtimes = [toolkit(major).find(f"libcudart.so.{major}") for major in (12, 13)]
    double = toolkit().driver_double.parent
    out = same_traced(lab, PYTHON, "-Sc", script, *runtimes, LD_LIBRARY_PATH=double)
    assert out == "12 True\n13 True\n"
    streams = [call["stream"] for call in lab.dump().named("cudaMemPrefetchAsync")]
    assert streams == ["0x120", "0x130"]


@pytest.mark.slow
@pytest.mark.parametrize("major", [12, 13])
def test_the_tables_agree_with_the_headers(lab, major):
    kit = toolkit(major)
    folders = ":".join(map(str, [*kit.includes, "/usr/include"]))
    check = PYTHON, "-Bm", "tools.signatures", "--check", folders
    out = lab.run(*check, traced=False, cwd=ROOT).stdout
    assert {"driver:", "driver_look_ups:", "runtime:", "opencl:"} <= set(out.split())
    kit.compile("layouts.c", "layouts.o", "-c", *kit.records)


def echo_sources(headers, prototypes):
    """A library that fails with a digest of its arguments, and a caller of it all."""
    library = [
        headers.source,
        "#define MIX(x) for (size_t i = 0; i < sizeof(x); i++) sum = sum * 31 + ((char *)&x)[i];",
    ]
    caller = [headers.source, "#include <stdio.h>\nint main(void) { int n = 0;"]
    for function in prototypes:
        given = function.parameters
        names = [parameter.name for parameter in given]
        mixing = "".join(f"MIX({name})" for name in names)
        declarations = ",".join(parameter.declaration for parameter in given)
        library += [f"{function.result} {function.name}({declarations})"]
        library += [f"{{ unsigned sum = 0; {mixing} return sum | 1; }}"]
        caller += ["{"]
        for one in given:
            caller += [
                f"void *{one.name};" if one.is_pointer else f"{one.declaration};"
            ]
            caller += [
                f"__builtin_memset(&{one.name}, n++ % 61 + 2, sizeof({one.name}));"
            ]
        caller += [f'printf("%d\\n", {function.name}({",".join(names)})); }}']
    return "\n".join(library), "\n".join([*caller, "}"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("major", "name", "header", "pattern"),
    [
        (13, "libcuda.so.1", "cuda.h", "cu[A-Z]"),
        (12, "libcuda.so.1", "cuda.h", "cu[A-Z]"),
        (13, "libcudart.so.13", "cuda_runtime_api.h", "cuda[A-Z]"),
        (12, "libcudart.so.12", "cuda_runtime_api.h", "cuda[A-Z]"),
        (13, "libnccl.so.2", "nccl.h", "nccl[A-Z]"),
    ],
)
def test_every_function_gets_its_arguments_and_is_recorded(
    lab, major, name, header, pattern
):
    kit = toolkit(major)
    headers = Headers(kit.includes, f"#include <{header}>")
    found = headers.prototypes(pattern + r"\w*")
    prototypes = {
        p.name: p
        for p in found
        if p.result.endswith(("result", "_t")) and "PFN" not in p.name
    }
    library, caller = echo_sources(headers, prototypes.values())
    (lab.folder / "library.c").write_text(library)
    (lab.folder / "caller.c").write_text(caller)
    double = kit.library(lab.folder / "library.c", f"echo/{name}", "-w", "-O0")
    program = kit.compile(lab.folder / "caller.c", "echo/caller", double, "-w", "-O0")
    same_traced(lab, program, LD_LIBRARY_PATH=double.parent)
    recorded = Counter(
        event["name"] for event in lab.dump().events if "status" in event
    )
    assert recorded == Counter(symbol.split("_")[0] for symbol in prototypes)
    assert len(prototypes) > 30


@pytest.mark.tools
def test_nvtx_ranges_and_marks(lab):
    same_traced(lab, toolkit().compile("nvtx_user.c", "nvtx_user"))
    dump = lab.dump()
    spans = [event for event in dump.events if event["kind"] == "span"]
    assert [pick(span, "name", "domain", "unfinished") for span in spans] == [
        ("outer", None, None),
        ('"inner"\033[2J', None, None),
        ("é世😀", None, None),
        ("handed over", None, None),
        ("registered", "engine", None),
        ("straddles", None, None),
        ("text", "wïde", None),
        ("registered", "wïde", None),
        ("attributes", None, True),
    ]
    outer, inner, mark, handed, registered, straddles, text, _, left_open = spans
    assert encloses(outer, inner) and encloses(inner, mark) and mark["dur"] == 0
    assert encloses(inner, dump.named("pthread_cond_timedwait")[0])
    assert not encloses(outer, handed) and not encloses(registered, text)
    assert encloses(straddles, text) and encloses(left_open, dump.named("usleep")[0])
    assert "main" in functions(outer)
    assert (
        "\033"
        not in lab.tool("report", lab.trace).stdout + lab.tool("dump", lab.trace).stdout
    )


def test_another_nvtx_tool_is_left_alone(lab):
    program = toolkit().compile("nvtx_user.c", "nvtx_user")
    same_traced(lab, program, NVTX_INJECTION64_PATH="other.so")
    assert not lab.report()["spans"]
    assert "names another tool" in lab.report().lack("unhooked")


def test_nccl_calls_have_their_sizes(lab):
    kit = toolkit()
    nccl = kit.find("libnccl.so.2")
    program = kit.compile("nccl_user.c", "nccl_user", nccl)
    same_traced(lab, program, LD_LIBRARY_PATH=nccl.parent)
    dump = lab.dump()
    calls = [
        e for e in dump.events if e["kind"] == "call" and e["name"].startswith("nccl")
    ]
    assert [pick(call, "name", "bytes", "root", "peer") for call in calls] == [
        ("ncclAllReduce", 4000, None, None),
        ("ncclBroadcast", 80, 3, None),
        ("ncclAllGather", 14, None, None),
        ("ncclGroupStart", None, None, None),
        ("ncclSend", 5, None, 1),
        ("ncclRecv", 48, None, 0),
        ("ncclGroupEnd", None, None, None),
    ]
    assert calls[0]["stream"] == "0x50"
    assert any(event.get("domain") == "NCCL" for event in dump.events)
