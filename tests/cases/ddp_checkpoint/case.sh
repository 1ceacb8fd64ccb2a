# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: Every tenth step, rank 0 writes 160 MiB in save_checkpoint while rank 1 waits for it.
# right: save_checkpoint
# right: (?i)rank 0
# wrong: uv__io_poll|runLoop|make_batch|in train_step \(|(?i:for rank 1)
# wrong: in <module>|(?i:\bimport)
# fixed: No checkpoint is written.
. "$CASE/../lib/training.sh"
traced_torchrun "$CASE/job.py"
