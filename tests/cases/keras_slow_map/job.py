# SPDX-License-Identifier: Apache-2.0
import tensorflow as tf
from regressor import FEATURES, FIXED, make_model

SAMPLES = 320


def augment(features):
    noise = sum(number * number % 7 for number in range(250_000))
    return features + noise % 2


def prepare(features, label):
    return tf.ensure_shape(
        tf.numpy_function(augment, [features], tf.float32), [FEATURES]
    ), label


def train():
    data = tf.data.Dataset.from_tensor_slices(
        (tf.ones((SAMPLES, FEATURES)), tf.ones((SAMPLES, 1)))
    )
    if not FIXED:
        data = data.map(prepare)
    options = tf.data.Options()
    options.autotune.enabled = False  # The autotuner can hold up the end of fit() for seconds, which would be a second cause.
    model = make_model()
    model.compile("sgd", "mse")
    model.fit(data.batch(8).with_options(options), shuffle=False, verbose=0)


train()
