# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: The run waits for a worker that spends 800 ms in fetch. The 850 ms in main_prepares run beside it, and cost nothing.
# right: \bfetch\b
# wrong: main_prepares|in parse\b
# fixed: fetch is quick, which leaves main_prepares as the cause.
cc -g -O0 -pthread -DFIXED="${FIXED:-0}" -o job "$CASE/job.c"
traced ./job
