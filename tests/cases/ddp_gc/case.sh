# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: Every tenth step, log_metrics on rank 1 runs a full garbage collection over a large heap while rank 0 waits for it.
# right: log_metrics
# right: (?i)rank 1
# right: (?i)garbage|\bGC\b|gc_collect|collector
# wrong: uv__io_poll|runLoop|make_batch|in train_step \(|(?i:for rank 0)
# wrong: build_index|in <module>|(?i:\bimport)
# fixed: log_metrics does not collect.
. "$CASE/../lib/training.sh"
traced_torchrun "$CASE/job.py"
