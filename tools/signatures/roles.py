# SPDX-License-Identifier: Apache-2.0
"""What each function does, and which of its arguments say more."""

import re
from collections.abc import Callable

from .layout import Layout

Fields = dict[str, str | list[str]]
Describer = Callable[[str, Layout], Fields]

DIRECTIONS = {
    "Hto[DA]": "TO_DEVICE",
    "[DA]toH": "TO_HOST",
    "[DA]to[DA]": "ON_DEVICE",
    "Peer": "BETWEEN_DEVICES",
    "Memset|Fill": "FILL",
    "EnqueueWrite": "TO_DEVICE",
    "EnqueueRead": "TO_HOST",
    "EnqueueCopy": "ON_DEVICE",
    "Unmap": "UNMAP",
    "Map": "MAP",
}

CUDA_ROLES = {
    "cuGetProcAddress": "LOOK_UP",
    "cuInit": "START",
    "cu(CtxDestroy|DevicePrimaryCtxRe(lease|set))|cudaDeviceReset": "TEAR_DOWN",
    "cuModuleGetFunction|cu(da)?LibraryGetKernel": "NAME",
    "cuKernelGetFunction|(__)?cudaGetKernel|cudaGetFuncBySymbol": "ALIAS",
    "__cudaRegisterFunction": "REGISTER",
}

NCCL_ROLES = {
    "ncclCommInitRank(Config)?": "JOIN",
    "ncclCommInitRankScalable": "JOIN_BY_IDS",
    "ncclCommSplit": "SPLIT",
    "ncclComm(Abort|Destroy)": "LEAVE",
}

OPENCL_ROLES = {
    "clCreateCommandQueue": "CREATE_QUEUE",
    "clCreateCommandQueueWithProperties": "CREATE_QUEUE_FROM_LIST",
    "clGetCommandQueueInfo": "QUEUE_INFO",
    "clGetEventProfilingInfo": "PROFILING_INFO",
}


def role_of(name: str, roles: dict[str, str]) -> str:
    found = (role for pattern, role in roles.items() if re.fullmatch(pattern, name))
    return next((f"EEG_ROLE_{role}" for role in found), "")


def direction_of(name: str) -> str:
    found = (way for pattern, way in DIRECTIONS.items() if re.search(pattern, name))
    return next((f"EEG_DIRECTION_{way}" for way in found), "")


def cuda_launch(layout: Layout) -> Fields:
    fields: Fields = {
        "call": "device_launch",
        "kernel": layout.argument("f|func|kernel"),
        "object": layout.argument("CUgraphExec|cudaGraphExec_t"),
    }
    for field in "grid", "block":
        axes = "XYZ"
        if layout.find(r"CUlaunchConfig\*"):
            fields[field] = layout.members("config", *(f"{field}Dim{a}" for a in axes))
            fields["queue"] = layout.members("config", "hStream")[0]
        elif layout.find("config"):
            fields[field] = layout.members(
                "config", *(f"{field}Dim.{a}" for a in "xyz")
            )
            fields["queue"] = layout.members("config", "stream")[0]
        else:
            fields[field] = layout.members(f"{field}Dim", *"xyz") or [
                layout.argument(f"{field}Dim{axis}") for axis in axes
            ]
    return fields


def cuda_copy_size(name: str, layout: Layout) -> Fields:
    if "Batch" in name:
        sizes: Fields = {
            "size": [layout.pointee("sizes")],
            "count": layout.argument("count"),
        }
        return {"role": "EEG_ROLE_BATCH", **sizes} if layout.find("sizes") else {}
    if layout.find("pCopy"):
        sides = ["WidthInBytes", "Height"] + ["Depth"] * ("3D" in name)
        source, target = layout.members("pCopy", "srcMemoryType", "dstMemoryType")
        return {
            "size": layout.members("pCopy", *sides),
            "source": source,
            "target": target,
        }
    if layout.find(r"cudaMemcpy3D\w*Parms\*"):
        source, target = layout.members("p", "srcArray", "dstArray")
        return {
            "role": "EEG_ROLE_EXTENT",
            "size": layout.members(
                "p", "extent.width", "extent.height", "extent.depth"
            ),
            "source": source,
            "target": target,
            "copy_kind": "" if "Peer" in name else layout.members("p", "kind")[0],
        }
    unit = re.search(r"D(16|32)", name)
    return {
        "size": layout.members("extent", "width", "height", "depth")
        or [
            layout.argument("ByteCount|count|N|size|[wW]idth"),
            layout.argument("[hH]eight"),
        ],
        "unit": str(int(unit[1]) // 8) if unit else "",
        "copy_kind": layout.argument("cudaMemcpyKind"),
    }


def cuda_memory(name: str, layout: Layout) -> Fields:
    if "Free" in name:
        return {"object": layout.argument(r"CUdeviceptr(_v2)?|void\*")}
    return {
        "object": layout.pointee(r"CUdeviceptr(_v2)?\*|void\*\*"),
        "size": [
            layout.argument("bytesize|size|WidthInBytes|width"),
            layout.argument("[hH]eight"),
        ],
    }


def cuda_names(name: str, layout: Layout) -> Fields:
    role = role_of(name, CUDA_ROLES)
    if role.endswith("REGISTER"):
        return {
            "kernel": layout.argument("hostFun"),
            "text": layout.argument("deviceName"),
        }
    if role.endswith(("NAME", "ALIAS")):
        return {
            "out": layout.pointee(layout.parameters[0].name),
            "text": layout.argument("name"),
            "kernel": layout.argument(layout.parameters[1].name)
            * role.endswith("ALIAS"),
        }
    return {}


def describe_cuda(name: str, layout: Layout) -> Fields:
    queue = layout.argument("CUstream|cudaStream_t")
    fields: Fields = {
        "call": "device_queue_call" if queue else "device_call",
        "role": role_of(name, CUDA_ROLES),
        "queue": queue,
        "event": layout.argument("CUevent|cudaEvent_t"),
        **cuda_names(name, layout),
    }
    stem = re.sub("^_*cu(da)?", "", name)
    if re.fullmatch(
        "Launch(Cooperative)?Kernel(ExC?)?|GraphLaunch|Launch(Grid(Async)?)?", stem
    ):
        fields |= cuda_launch(layout)
    elif re.match("Mem(cpy|set)", stem):
        blocks = "Async" not in stem and "Memset" not in stem
        fields["call"] = "device_blocking_copy" if blocks else "device_copy"
        fields |= {"direction": direction_of(name), **cuda_copy_size(name, layout)}
    elif re.match("(Mem)?(Host)?(Alloc|Free)|Malloc|MemCreate$", stem):
        fields |= cuda_memory(name, layout)
    elif re.fullmatch("EventRecord(WithFlags)?", stem):
        fields["call"] = "device_event_record"
    elif stem.endswith("Synchronize"):
        scope = {"StreamSynchronize": "queue_", "EventSynchronize": "event_"}
        fields["call"] = f"device_{scope.get(stem, '')}wait"
    elif name.startswith("__"):
        fields["call"] = ""
    return fields


def describe_nccl(name: str, layout: Layout) -> Fields:
    queue = layout.argument("cudaStream_t")
    fields: Fields = {
        "call": "device_queue_call" if queue else "device_call",
        "role": role_of(name, NCCL_ROLES),
        "queue": queue,
        "object": layout.argument("ncclComm_t"),
    }
    if queue and layout.find("ncclDataType_t") and layout.find("(send|recv)?count"):
        fields |= {
            "call": "device_collective",
            "size": [layout.argument("(send|recv)?count")],
            "data_type": layout.argument("ncclDataType_t"),
            "peer": layout.argument("peer"),
            "root": layout.argument("root"),
        }
    return fields


def opencl_command(name: str, layout: Layout) -> Fields:
    if re.search("Kernel|Task", name):
        shapes: Fields = {
            field: [layout.pointee(f"{scope}_work_size", axis) for axis in range(3)]
            for field, scope in (("grid", "global"), ("block", "local"))
        }
        return {
            "call": "device_launch",
            "kernel": layout.argument("cl_kernel"),
            "count": layout.argument("work_dim"),
            **shapes,
        }
    if not re.search("Buffer|Image|MemObject|SVM(Mem|Map|Unmap|Migrate)", name):
        return {"call": "device_event_record"}
    region = [layout.pointee("region", axis) for axis in range(3)]
    return {
        "call": "device_copy",
        "direction": direction_of(name),
        "blocking": layout.argument(r"blocking_\w+"),
        "size": region if name.endswith("Rect") else [layout.argument("size|cb")],
    }


def describe_opencl(name: str, layout: Layout) -> Fields:
    queue = layout.argument("cl_command_queue")
    fields: Fields = {
        "call": "device_queue_call" if queue else "device_call",
        "role": role_of(name, OPENCL_ROLES),
        "queue": queue,
        "status": layout.pointee("errcode_ret", width=4),
    }
    if name.startswith("clEnqueue") and layout.find("event"):
        fields |= {"out": layout.pointee("event"), **opencl_command(name, layout)}
    elif name == "clFinish":
        fields["call"] = "device_queue_wait"
    elif name == "clWaitForEvents":
        fields["call"] = "device_event_wait"
        fields["event"] = layout.pointee("event_list")
        fields["count"] = layout.argument("num_events")
    elif re.fullmatch("clCreateBuffer(WithProperties)?|clSVMAlloc", name):
        fields["size"] = [layout.argument("size")]
    return fields
