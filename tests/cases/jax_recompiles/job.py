# SPDX-License-Identifier: Apache-2.0
import os

import jax
import jax.numpy as jnp
import numpy as np

FIXED = bool(os.environ.get("FIXED"))
WIDTH = 64


def loss(weights, inputs):
    for layer in weights:
        inputs = jnp.tanh(inputs @ layer)
    return jnp.mean(inputs**2)


@jax.jit
def update_weights(weights, inputs):
    gradients = jax.grad(loss)(weights, inputs)
    return [layer - 0.01 * gradient for layer, gradient in zip(weights, gradients)]


def make_batch(step):
    return np.ones((8 if FIXED else 8 + step // 4, WIDTH), np.float32)


def train():
    weights = [jnp.eye(WIDTH) for _ in range(8)]
    for step in range(80):
        weights = jax.block_until_ready(update_weights(weights, make_batch(step)))


train()
