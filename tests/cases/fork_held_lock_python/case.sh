# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: Another thread held write_log's lock at the fork, so the child's copy is locked and nothing can release it.
# right: write_log
# right: (?i)\bfork
# wrong: (in (clock_nano)?sleep|sleeping).* (heartbeat|main|write_log)
# fixed: The fork comes after the lock is released.
traced "$PYTHON" "$CASE/job.py" &
sleep 3
ask
