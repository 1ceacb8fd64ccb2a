# SPDX-License-Identifier: Apache-2.0
"""PyTorch jobs for a real GPU, with no tracing code in them. Each prints what it saw, as JSON."""

import collections
import json
import os
import signal
import statistics
import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.profiler import ProfilerActivity, profile

REPLAYS = 10
STEPS = 30


def tell(**results):
    print(json.dumps(results), flush=True)


def spin():
    """Keeps the current stream busy for about half a second, and returns at once."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    torch.cuda._sleep(1_000_000_000)
    end.record()
    return lambda: start.elapsed_time(end) * 1e6


def warm_tensor():
    values = torch.ones(1 << 20, device="cuda")
    torch.cuda._sleep(1)
    values.add_(1).cpu()
    return values


def copy():
    values = warm_tensor()
    busy_ns = spin()
    values.cpu()
    tell(busy_ns=busy_ns())


def free():
    warm_tensor()
    busy_ns = spin()
    torch.cuda.empty_cache()
    tell(busy_ns=busy_ns())


def streams():
    values, side = warm_tensor(), torch.cuda.Stream()
    with torch.cuda.stream(side):
        busy_ns = spin()
    torch.cuda.current_stream().wait_stream(side)
    values.add_(1)
    torch.cuda.current_stream().synchronize()
    tell(busy_ns=busy_ns())


def make_model():
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(512, 8, dropout=0, batch_first=True)
    return nn.TransformerEncoder(layer, 4).cuda()


def take_steps(model):
    optimizer, times = torch.optim.SGD(model.parameters(), lr=0.01), []
    batch = torch.ones(32, 128, 512, device="cuda")
    for _ in range(STEPS):
        start = time.perf_counter_ns()
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times)


def train():
    tell(step_ns=take_steps(make_model()))


def profiled():
    """The driver starts before the profiler does, and no kernel."""
    torch.cuda.init()
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        take_steps(make_model())
        torch.cuda.synchronize()
    counts, times = collections.Counter(), collections.Counter()
    for event in profiler.events():
        if (
            event.device_type == torch.autograd.DeviceType.CUDA
            and not event.name.startswith(("Memcpy", "Memset", "Optimizer"))
        ):
            counts[event.name] += 1
            times[event.name] += event.time_range.elapsed_us() * 1e3
    tell(counts=counts, times=times)


def nccl():
    dist.init_process_group("nccl", f"file://{os.getcwd()}/store", rank=0, world_size=1)
    take_steps(nn.parallel.DistributedDataParallel(make_model()))
    dist.destroy_process_group()
    tell()


def graph():
    values, captured = warm_tensor(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        values.sin_()
    for _ in range(REPLAYS):
        captured.replay()
    tell(replays=REPLAYS, total=values.sum().item())


def compiled():
    values = warm_tensor()
    function = torch.compile(lambda x: (x.sin() + 1).relu())
    for _ in range(REPLAYS):
        values = function(values)
    tell(calls=REPLAYS, total=values.sum().item())


def killed():
    warm_tensor()
    spin()
    torch.cuda.synchronize()
    tell()
    os.kill(os.getpid(), signal.SIGKILL)


def no_work():
    tell(available=torch.cuda.is_available(), total=torch.ones(9).sum().item())


globals()[sys.argv[1]]()
