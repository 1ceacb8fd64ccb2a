# SPDX-License-Identifier: Apache-2.0
import os

import torch
from transformers import GPT2Config, GPT2LMHeadModel, LogitsProcessor

FIXED = bool(os.environ.get("FIXED"))
VOCABULARY = 2000
BANNED_WORDS = range(1750, 2000)


def find_banned_tokens():
    return [
        token
        for token in range(VOCABULARY)
        if any(str(word) == str(token) for word in BANNED_WORDS)
    ]


class BanWords(LogitsProcessor):
    def __call__(self, input_ids, scores):
        banned = list(BANNED_WORDS) if FIXED else find_banned_tokens()
        scores[:, banned] = -1e9
        return scores


def main():
    config = GPT2Config(
        n_layer=2,
        n_head=2,
        n_embd=64,
        vocab_size=VOCABULARY,
        bos_token_id=0,
        eos_token_id=0,
    )
    model = GPT2LMHeadModel(config).eval()
    prompt = torch.ones(1, 8, dtype=torch.long)
    for _ in range(3):
        model.generate(
            prompt,
            min_new_tokens=25,
            max_new_tokens=25,
            logits_processor=[BanWords()],
            pad_token_id=0,
        )


main()
