# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: A condition's waiter is signalled early, but cannot return until rebuild_index lets go of its mutex.
# right: rebuild_index
# wrong: announce_ready|in (wait_until_ready|main) \(
# fixed: rebuild_index is quick.
cc -g -O0 -pthread -DFIXED="${FIXED:-0}" -o job "$CASE/job.c"
traced ./job
