# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: The batch size changes every fifth step, and torch.compile compiles compute_loss again for each new shape.
# right: compute_loss
# right: (?i)compil(?!ed ?(Region|Function))|retrac|\btracing
# wrong: make_batch|aten::|Optimizer\.
# wrong: in <module>|(?i:\bimport)
# fixed: The batch size stays the same.
. "$CASE/../lib/training.sh"
traced "$TRAINING_PYTHON" "$CASE/job.py"
