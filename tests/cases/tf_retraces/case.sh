# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: train_step is given a new Python float in every step, so tf.function traces it again each time.
# right: train_step
# right: (?i)compil|retrac|\btracing|trace_function|\btrace[ds] .{0,40}(again|times)
# wrong: FutexWaiter|(?i:time-out)|MatMul|make_model
# wrong: in <module>|(?i:\bimport)
# fixed: The float is passed as a tensor.
. "$CASE/../lib/training.sh"
traced "$TRAINING_PYTHON" "$CASE/job.py"
