# SPDX-License-Identifier: Apache-2.0
# kind: computing
# cause: add_squares computes in plain Python, and makes no call.
# right: add_squares
# wrong: in save \(
traced "$PYTHON" "$CASE/job.py"
