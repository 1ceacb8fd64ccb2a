# SPDX-License-Identifier: Apache-2.0
"""PyTorch jobs with no tracing code in them. The argument picks one."""

import collections
import contextlib
import os
import time

import torch
import torch.distributed as dist
from faults import RANK, mark_window, repeat, run_scene, tell
from torch import nn
from torch.profiler import ProfilerActivity, profile, record_function

torch.set_num_threads(int(os.environ.get("THREADS", 1)))
torch.manual_seed(0)
WIDTH = int(os.environ.get("WIDTH", 64))
network = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 10))
torch.manual_seed(1 + RANK)
ROWS = 8192 if os.environ.get("LARGE_RANK") == str(RANK) else 32
inputs, labels = torch.randn(ROWS, WIDTH), torch.randint(0, 10, (ROWS,))
unsorted = torch.randn(20_000)


def take_step(model, optimizer, batch=(inputs, labels)):
    optimizer.zero_grad()
    with record_function("forward pass"):
        loss = nn.functional.cross_entropy(model(batch[0]), batch[1])
    loss.backward()
    optimizer.step()
    return loss.item()


def profiler_if_asked():
    if os.environ.get("PROFILE"):
        return profile(activities=[ProfilerActivity.CPU])
    return contextlib.nullcontext()


def train(model=network):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    take_step(model, optimizer)
    with profiler_if_asked() as profiler:
        mark_window()
        losses = repeat(lambda: take_step(model, optimizer), unsorted.sort)
        mark_window()
    events = profiler.profiler.kineto_results.events() if profiler else []
    tell(
        losses=losses,
        checksum=sum(p.sum().item() for p in model.parameters()),
        ops=collections.Counter(event.name() for event in events),
    )


def ddp():
    store = "env://" if "MASTER_ADDR" in os.environ else f"file://{os.getcwd()}/store"
    dist.init_process_group("gloo", init_method=store, rank=RANK, world_size=2)
    train(nn.parallel.DistributedDataParallel(network))
    dist.barrier()
    dist.destroy_process_group()


class SlowRows(torch.utils.data.Dataset):
    def __len__(self):
        return 48

    def __getitem__(self, index):
        time.sleep(0.005)
        return inputs[index % 32] * 2, labels[index % 32]


def loader():
    optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
    batches = torch.utils.data.DataLoader(SlowRows(), batch_size=4, num_workers=2)
    tell(losses=[take_step(network, optimizer, batch) for batch in batches])


@torch.no_grad()
def infer():
    tell(classes=[network(inputs).argmax().item() for _ in range(20)])


def transformer():
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"n_layer": 4, "n_head": 4, "n_embd": 64, "vocab_size": 1000}
    model = GPT2LMHeadModel(
        GPT2Config(bos_token_id=0, eos_token_id=0, n_positions=64, **sizes)
    )
    optimizer, tokens = (
        torch.optim.AdamW(model.parameters()),
        torch.randint(0, 1000, (4, 32)),
    )

    def step():
        optimizer.zero_grad()
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        return loss.item()

    repeat(step, None, time.process_time_ns)


def odd_ends():
    with contextlib.suppress(RuntimeError), record_function("failing"):
        inputs @ inputs
    for _ in range(3):
        with record_function("first"):
            inputs.relu()
        with record_function("second"):
            inputs.relu()
    tell(total=torch.ones(4_000_000).add(1).sum().item())


run_scene(globals())
