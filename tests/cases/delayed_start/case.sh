# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: fetch_input sleeps in every step. Recording starts late, when the workers are already waiting on their condition.
# right: fetch_input
# wrong: waiting for a CPU|in (worker|hand_over) \(
cc -g -O0 -pthread -o job "$CASE/../lib/work_queue.c"
EEG_DELAY=250ms traced ./job
