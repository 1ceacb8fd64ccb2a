# SPDX-License-Identifier: Apache-2.0
"""The small PyTorch model that the loader and DDP cases train."""

import os
from contextlib import contextmanager

import torch
import torch.distributed as dist

FIXED = bool(os.environ.get("FIXED"))
FEATURES = 256
CLASSES = 10


class Trainer:
    def __init__(self):
        self.model = torch.nn.Sequential(
            torch.nn.Linear(FEATURES, 512),
            torch.nn.ReLU(),
            torch.nn.Linear(512, CLASSES),
        )
        if dist.is_initialized():
            self.model = torch.nn.parallel.DistributedDataParallel(self.model)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)

    def train_step(self, inputs, labels):
        self.optimizer.zero_grad()
        torch.nn.functional.cross_entropy(self.model(inputs), labels).backward()
        self.optimizer.step()


def make_batch(rows=256):
    return torch.ones(rows, FEATURES), torch.zeros(rows, dtype=torch.long)


@contextmanager
def process_group():
    """Joins the other ranks that torchrun started, and gives this one's number."""
    dist.init_process_group("gloo")
    yield dist.get_rank()
    dist.destroy_process_group()
