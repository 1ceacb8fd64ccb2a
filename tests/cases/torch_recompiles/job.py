# SPDX-License-Identifier: Apache-2.0
import os

import torch

FIXED = bool(os.environ.get("FIXED"))
WIDTH = 64


@torch.compile(dynamic=False, backend="aot_eager")
def compute_loss(model, inputs):
    return model(inputs).square().mean()


def make_batch(step):
    return torch.ones(8 if FIXED else 8 + step // 5, WIDTH)


def train():
    torch._dynamo.config.recompile_limit = 64
    model = torch.nn.Sequential()
    for _ in range(12):
        model.extend([torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU()])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(60):
        optimizer.zero_grad()
        compute_loss(model, make_batch(step)).backward()
        optimizer.step()


train()
