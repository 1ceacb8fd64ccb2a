# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: fetch_input sleeps in every step. The report starts in the middle of a trace of many events, with the workers waiting on their condition.
# right: fetch_input
# wrong: waiting for a CPU|in (worker|hand_over|write_log) \(
cc -g -O0 -pthread -o job "$CASE/../lib/work_queue.c"
traced ./job 4000
ask --from 1.05s
