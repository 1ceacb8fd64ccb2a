# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: Every step waits for the DataLoader's two workers, which sleep in fetch_remote as if on slow storage.
# right: fetch_remote
# wrong: in (__getitem__|train_step|train) \(|aten::|At the end
# wrong: in <module>|(?i:\bimport)
# fixed: The images are already in memory.
. "$CASE/../lib/training.sh"
traced "$TRAINING_PYTHON" "$CASE/job.py"
