# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: The batch size changes every fourth step, and jax.jit compiles update_weights again for each new shape.
# right: update_weights
# right: (?i)compil|retrac|\btracing
# wrong: make_batch|block_until_ready|BlockUntilReady
# wrong: in <module>|(?i:\bimport)|_ml_dtypes_ext
# fixed: The batch size stays the same.
. "$CASE/../lib/training.sh"
traced "$TRAINING_PYTHON" "$CASE/job.py"
