# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: Every step of fit() waits for the dataset's map, which runs augment, in plain Python, through numpy_function.
# right: augment
# wrong: FutexWaiter|(?i:time-out)|MatMul|make_model|in train \(
# wrong: in <module>|(?i:\bimport)
# fixed: The dataset has no map.
. "$CASE/../lib/training.sh"
traced "$TRAINING_PYTHON" "$CASE/job.py"
