# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: Every step waits for the DataLoader's two workers, which compute in augment, in plain Python.
# right: augment
# wrong: in (__getitem__|train_step|train) \(|aten::|At the end
# wrong: in <module>|(?i:\bimport)
# fixed: The images are used as they are.
. "$CASE/../lib/training.sh"
traced "$TRAINING_PYTHON" "$CASE/job.py"
