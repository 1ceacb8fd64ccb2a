# SPDX-License-Identifier: Apache-2.0
"""JAX jobs with no tracing code in them. The argument picks one."""

import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np
from faults import run_scene, tell


@jax.jit
def activate(values):
    return jnp.tanh(values)


@jax.jit
def descend(weights, inputs):
    return weights - jax.grad(lambda w: activate(inputs @ w).mean())(weights)


def growing():
    weights = jnp.eye(16)
    for step in range(31):
        weights = descend(weights, np.ones((1 + step // 5, 16), np.float32))
    tell(total=float(weights.sum()))


def odd_calls():
    scale = jax.jit(
        functools.partial(lambda by, x, plus: by * x + plus, 2), static_argnames="plus"
    )
    results = [float(scale(3, plus=n % 2)) for n in range(4)]
    results += [
        jax.vmap(activate)(jnp.ones(2)).tolist(),
        str(inspect.signature(descend)),
    ]
    try:
        descend(1)
    except TypeError as error:
        results.append(str(error))
    tell(results=results)


run_scene(globals())
