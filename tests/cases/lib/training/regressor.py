# SPDX-License-Identifier: Apache-2.0
"""The small Keras model that the TensorFlow cases train."""

import os

import tensorflow as tf

FIXED = bool(os.environ.get("FIXED"))
FEATURES = 64


def make_model():
    return tf.keras.Sequential(
        [
            tf.keras.Input((FEATURES,)),
            tf.keras.layers.Dense(64, "relu"),
            tf.keras.layers.Dense(1),
        ]
    )
