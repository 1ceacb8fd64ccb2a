# SPDX-License-Identifier: Apache-2.0
import torch
from classifier import FIXED, Trainer, make_batch, process_group


def save_checkpoint(state):
    torch.save(state, "checkpoint.pt")


def train(rank):
    state = {f"table{number}": torch.ones(1 << 20) for number in range(40)}
    trainer = Trainer()
    for step in range(85):
        trainer.train_step(*make_batch())
        if rank == 0 and step % 10 == 9 and not FIXED:
            save_checkpoint(state)


with process_group() as rank:
    train(rank)
