# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: Rank 1's batches are 32 times as large as rank 0's, so it computes for longer and is late in every step.
# right: (?i)rank 1
# right: (?i)\bbatch|shape|more work|train_step|forward|backward|aten::(mm|addmm|linear)
# wrong: uv__io_poll|runLoop|make_batch|(?i:for rank 0|waiting for a CPU)
# wrong: in <module>|(?i:\bimport)
# fixed: Both ranks have small batches.
. "$CASE/../lib/training.sh"
traced_torchrun "$CASE/job.py"
