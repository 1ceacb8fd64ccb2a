# SPDX-License-Identifier: Apache-2.0
from pathlib import Path

import torch.distributed as dist
from classifier import FIXED, Trainer, make_batch, process_group


def evaluate():
    Path("evaluating").touch()
    dist.barrier()


def train(rank):
    trainer = Trainer()
    for step in range(20):
        trainer.train_step(*make_batch())
        if step == 9 and (rank == 0 or FIXED):
            evaluate()


with process_group() as rank:
    train(rank)
