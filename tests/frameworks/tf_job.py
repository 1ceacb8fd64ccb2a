# SPDX-License-Identifier: Apache-2.0
"""TensorFlow jobs with no tracing code in them. The argument picks one."""

import collections
import contextlib
import glob
import json
import os
import time

import numpy as np
import tensorflow as tf
from faults import RANK, mark_window, repeat, run_scene, tell

WIDTH = int(os.environ.get("WIDTH", 64))
random = np.random.default_rng(RANK)
inputs = random.standard_normal((32, WIDTH)).astype("float32")
targets = random.standard_normal((32, 10)).astype("float32")
unsorted = random.standard_normal(200_000)


def read_profile(folder):
    from tensorflow.tsl.profiler.protobuf import xplane_pb2

    space, names = xplane_pb2.XSpace(), collections.Counter()
    with open(glob.glob(f"{folder}/**/*.xplane.pb", recursive=True)[0], "rb") as file:
        space.ParseFromString(file.read())
    for plane in space.planes:
        for event in (event for line in plane.lines for event in line.events):
            stats = {plane.stat_metadata[stat.metadata_id].name for stat in event.stats}
            name = plane.event_metadata[event.metadata_id].name
            names[f"{name}:XLA" if "hlo_op" in stats else name] += 1
    return names


@contextlib.contextmanager
def profiled(ops):
    folder, level = f"profile{RANK}", int(os.environ.get("PROFILE", 0))
    if level:
        options = tf.profiler.experimental.ProfilerOptions(host_tracer_level=level)
        tf.profiler.experimental.start(folder, options)
    mark_window()
    yield
    mark_window()
    if level:
        tf.profiler.experimental.stop()
        ops.update(read_profile(folder))


def train(strategy=None):
    strategy = strategy or tf.distribute.get_strategy()
    with strategy.scope():
        first = tf.Variable(np.eye(WIDTH, dtype="float32"))
        second = tf.Variable(np.full((WIDTH, 10), 0.01, "float32"))

    def descend(_, gradients):
        for weights, gradient in zip((first, second), gradients):
            strategy.extended.update(
                weights, lambda w, g: w.assign_sub(0.01 * g), args=(gradient,)
            )

    def on_replica(x, y):
        with tf.GradientTape() as tape, tf.name_scope("model"):
            loss = tf.reduce_mean((tf.tanh(x @ first) @ second - y) ** 2)
        context = tf.distribute.get_replica_context()
        gradients = context.all_reduce("MEAN", tape.gradient(loss, [first, second]))
        context.merge_call(descend, args=(gradients,))
        return loss

    @tf.function
    def take_step(x, y):
        return strategy.reduce("MEAN", strategy.run(on_replica, args=(x, y)), axis=None)

    x, y, ops = tf.constant(inputs), tf.constant(targets), {}
    take_step(x, y)
    with profiled(ops):
        losses = repeat(lambda: take_step(x, y), unsorted.argsort)
    tell(
        losses=losses,
        checksum=float(first.numpy().sum()),
        ops=ops,
    )


def workers():
    cluster = {"worker": ["127.0.0.1:7101", "127.0.0.1:7102"]}
    os.environ["TF_CONFIG"] = json.dumps(
        {"cluster": cluster, "task": {"type": "worker", "index": RANK}}
    )
    train(tf.distribute.MultiWorkerMirroredStrategy())


def keras():
    def slowly(x):
        time.sleep(0.02)
        return x

    def load(x, y):
        return tf.ensure_shape(tf.numpy_function(slowly, [x], tf.float32), x.shape), y

    tf.keras.utils.set_random_seed(0)
    model = tf.keras.Sequential(
        [tf.keras.layers.Dense(16, "relu"), tf.keras.layers.Dense(10)]
    )
    model.compile("sgd", "mse")
    batches = tf.data.Dataset.from_tensors((inputs, targets)).repeat(8).map(load)
    # The autotuner may hold up the end of an epoch, which would be a second cause.
    options = tf.data.Options()
    options.autotune.enabled = False
    batches = batches.with_options(options)
    tell(losses=model.fit(batches, epochs=2, verbose=0).history["loss"])


def devices():
    """A graph over two devices, a compiled one, and a session."""
    two = [tf.config.LogicalDeviceConfiguration()] * 2
    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0], two
    )

    @tf.function
    def split(x):
        with tf.device("CPU:0"):
            x = tf.tanh(x, name="near")
        with tf.device("CPU:1"):
            return tf.reduce_sum(tf.exp(x, name="far"))

    @tf.function(jit_compile=True)
    def compiled(x):
        return tf.reduce_sum(tf.sort(tf.tanh(x @ tf.transpose(x))))

    x, ops = tf.constant(inputs), {}
    results = [float(split(x)) for _ in range(5)] + [float(compiled(x))]
    with profiled(ops):
        results += [float(compiled(x)) for _ in range(3)]
    results.append(float(compiled(x)))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        given = tf.compat.v1.placeholder(tf.float32)
        results.append(float(session.run(tf.square(given, name="old"), {given: 3})))
    tell(results=results, ops=ops)


run_scene(globals())
