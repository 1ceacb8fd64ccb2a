# SPDX-License-Identifier: Apache-2.0
"""The tables, and the rows that one release's headers give each."""

import re
from dataclasses import dataclass
from pathlib import Path

from .headers import Headers, Prototype
from .layout import Layout
from .roles import Describer, Fields, describe_cuda, describe_nccl, describe_opencl

NAME_BYTES = 72
STATUS_TYPES = "CUresult", "cudaError_t", "ncclResult_t", "cl_int"
INTERNAL = "#define __CUDA_API_VERSION_INTERNAL"
PER_THREAD = "#define CUDA_API_PER_THREAD_DEFAULT_STREAM"

# What nvcc's generated code calls. Their headers compile only under nvcc.
COMPILER_CALLS = """
void __cudaRegisterFunction(void **binary, const char *hostFun, char *deviceFun,
    const char *deviceName, int limit, uint3 *tid, uint3 *bid, dim3 *bDim,
    dim3 *gDim, int *wSize);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *hostFun);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 gridDim, dim3 blockDim,
    void **args, size_t sharedMem, cudaStream_t stream);
cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 gridDim,
    dim3 blockDim, void **args, size_t sharedMem, cudaStream_t stream);
"""


@dataclass(frozen=True)
class Table:
    name: str
    headers: str  # all but the first are optional
    pattern: str
    describe: Describer
    settings: tuple[str, ...] = ("",)  # the headers are read under each
    release: str = "0"
    differs_by_major: bool = False
    extra: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    fields: str
    per_thread: bool
    since: int  # for a look-up; else 0
    major: int  # where that matters; else 0
    release: int


TABLES = [
    Table(
        "driver",
        "cuda.h cudaProfiler.h cudaGL.h cudaEGL.h vdpau/vdpau.h cudaVDPAU.h",
        r"cu[A-Z]\w*",
        describe_cuda,
        ("", INTERNAL),
        "CUDA_VERSION",
    ),
    Table(
        "driver_look_ups",
        "cudaTypedefs.h cudaProfiler.h cudaProfilerTypedefs.h cudaGLTypedefs.h"
        " cudaEGLTypedefs.h vdpau/vdpau.h cudaVDPAUTypedefs.h",
        r"cu[A-Z]\w*",
        describe_cuda,
        (INTERNAL,),
    ),
    Table(
        "runtime",
        "cuda_runtime_api.h cuda_profiler_api.h cuda_gl_interop.h",
        r"(?:__)?cuda[A-Z]\w*",
        describe_cuda,
        ("", PER_THREAD),
        "CUDART_VERSION",
        differs_by_major=True,
        extra=COMPILER_CALLS,
    ),
    Table("nccl", "nccl.h", r"nccl[A-Z]\w*", describe_nccl),
    Table(
        "opencl",
        "CL/cl.h",
        r"cl[A-Z]\w*",
        describe_opencl,
        ("#define CL_TARGET_OPENCL_VERSION 300",),
    ),
]


def spell(fields: Fields) -> str:
    parts = []
    for name, value in fields.items():
        if isinstance(value, list):
            value = (
                f"{{ {', '.join(filter(None, value))} }}" if value and value[0] else ""
            )
        if value:
            parts.append(f".{name} = {'EEG_CALL_' * (name == 'call')}{value}")
    return ", ".join(parts)


def row_of(table: Table, headers: Headers, prototype: Prototype) -> Row:
    layout = Layout(headers, prototype)
    symbol = prototype.name.removeprefix("PFN_")
    stem = re.sub(r"(_v\d+)?(_pt(sz|ds))?$", "", symbol)
    version = re.search(r"_v(\d+)", symbol)
    since = int(version[1]) if version and symbol != prototype.name else 0
    per_thread = symbol.endswith(("_ptsz", "_ptds"))
    release = headers.value(table.release)
    if len(symbol) >= NAME_BYTES:
        raise ValueError(f"{symbol} is too long")
    fields: Fields = {
        "stack_words": str(layout.stack_words or ""),
        "per_thread": "true" * per_thread,
        "returns_other": "true" * (prototype.result not in STATUS_TYPES),
        **table.describe(stem, layout),
    }
    major = release // 1000 * table.differs_by_major
    return Row(
        stem if since else symbol, spell(fields), per_thread, since, major, release
    )


def rows_of(table: Table, folders: list[Path]) -> list[Row]:
    names = table.headers.split()
    if not any((folder / names[0]).exists() for folder in folders):
        return []
    includes = "".join(
        f"#if __has_include(<{n}>)\n#include <{n}>\n#endif\n" for n in names
    )
    rows = []
    for setting in table.settings:
        headers = Headers(folders, f"{setting}\n{includes}{table.extra}")
        prototypes = [
            prototype
            for prototype in headers.prototypes(table.pattern)
            if prototype.name.startswith("PFN_") == table.name.endswith("look_ups")
        ]
        # Once to learn which values are needed, and again with them.
        for prototype in prototypes:
            row_of(table, headers, prototype)
        headers.evaluate()
        rows += [row_of(table, headers, prototype) for prototype in prototypes]
    return rows
