# SPDX-License-Identifier: Apache-2.0
# kind: computing
# cause: A background thread computes in aggregate_metrics, so serve waits for the GIL after each of its short calls.
# right: aggregate_metrics
# right: (?i)\bGIL\b|interpreter lock
# wrong: in (serve|main) \(|sleeping
# fixed: The background thread is not started.
traced "$PYTHON" "$CASE/job.py"
