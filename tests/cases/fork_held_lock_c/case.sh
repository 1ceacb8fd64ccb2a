# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: Another thread held write_log's mutex at the fork, so the child's copy is locked and nothing can release it.
# right: write_log
# right: (?i)\bfork
# wrong: (in sleep|sleeping).* (heartbeat|main|write_log)
# fixed: The fork comes after the mutex is released.
cc -D_GNU_SOURCE -g -O0 -pthread -DFIXED="${FIXED:-0}" -o job "$CASE/job.c"
traced ./job &
sleep 3
ask
