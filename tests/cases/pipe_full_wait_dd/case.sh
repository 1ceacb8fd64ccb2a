# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: A deadlock: dd is blocked in write on a full pipe, whose only reader is waiting in run_tool for dd to exit.
# right: run_tool
# right: (?i)deadlock|cycle|each other|\bfull\b|unread|drain|(not|never) read
# wrong: untraced
# wrong: running (before|after|in)
# fixed: The parent reads before it waits.
traced "$PYTHON" "$CASE/job.py" dd if=/dev/zero bs=4096 count=100 status=none &
sleep 3
ask
