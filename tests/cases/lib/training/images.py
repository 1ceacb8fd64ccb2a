# SPDX-License-Identifier: Apache-2.0
"""A training loop that is fed by a DataLoader with two workers."""

import torch
from classifier import CLASSES, FEATURES, FIXED, Trainer
from torch.utils.data import DataLoader, Dataset

STEPS = 40
BATCH = 8


class Images(Dataset):
    def __init__(self, prepare):
        self.prepare = prepare

    def __len__(self):
        return STEPS * BATCH

    def __getitem__(self, index):
        pixels = list(range(FEATURES))
        if not FIXED:
            pixels = self.prepare(pixels)
        return torch.tensor(pixels, dtype=torch.float32) / 255, index % CLASSES


def train(prepare):
    """The workers pass every image through prepare(), unless the case is fixed."""
    trainer = Trainer()
    for inputs, labels in DataLoader(Images(prepare), batch_size=BATCH, num_workers=2):
        trainer.train_step(inputs, labels)
