# SPDX-License-Identifier: Apache-2.0
import tensorflow as tf
from regressor import FEATURES, FIXED, make_model


@tf.function
def train_step(model, optimizer, inputs, scale):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(model(inputs) ** 2) * scale
    optimizer.apply(tape.gradient(loss, model.trainable_variables))


def train():
    model = make_model()
    optimizer = tf.keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)
    inputs = tf.ones((8, FEATURES))
    for step in range(40):
        scale = 1 / (step + 1)
        train_step(model, optimizer, inputs, tf.constant(scale) if FIXED else scale)


train()
