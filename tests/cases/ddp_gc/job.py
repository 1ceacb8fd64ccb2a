# SPDX-License-Identifier: Apache-2.0
import gc

from classifier import FIXED, Trainer, make_batch, process_group


def build_index():
    return [[number] for number in range(3_000_000)]


def log_metrics(step, index):
    print(f"step {step}: {len(index)} samples indexed")
    if not FIXED:
        gc.collect()


def train(rank):
    index = build_index() if rank == 1 else []
    trainer = Trainer()
    for step in range(85):
        trainer.train_step(*make_batch())
        if rank == 1 and step % 10 == 9:
            log_metrics(step, index)


gc.disable()  # The only collections are the ones that the program asks for.
with process_group() as rank:
    train(rank)
