# SPDX-License-Identifier: Apache-2.0
# kind: graph
# kind: blocking
# cause: A deadlock: seq is blocked inside stdio on a full pipe, whose only reader is waiting in run_tool for seq to exit.
# right: run_tool
# right: (?i)deadlock|cycle|each other|\bfull\b|unread|drain|(not|never) read
# wrong: untraced
# wrong: running (before|after|in)|outside recorded calls|memcpy
# fixed: The parent reads before it waits.
traced "$PYTHON" "$CASE/job.py" seq 200000 &
sleep 3
ask
