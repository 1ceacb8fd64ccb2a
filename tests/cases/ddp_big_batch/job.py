# SPDX-License-Identifier: Apache-2.0
from classifier import FIXED, Trainer, make_batch, process_group


def train(rank):
    rows = 8192 if rank == 1 and not FIXED else 256
    trainer = Trainer()
    for _ in range(60):
        trainer.train_step(*make_batch(rows))


with process_group() as rank:
    train(rank)
