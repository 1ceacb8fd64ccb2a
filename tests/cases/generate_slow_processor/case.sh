# SPDX-License-Identifier: Apache-2.0
# kind: training
# cause: For every token that generate() makes, a logits processor searches the vocabulary in find_banned_tokens, in plain Python.
# right: find_banned_tokens
# wrong: in (__call__|forward|main) \(|aten::
# wrong: in <module>|(?i:\bimport)
# fixed: The processor has a ready list.
. "$CASE/../lib/training.sh"
traced "$TRAINING_PYTHON" "$CASE/job.py"
