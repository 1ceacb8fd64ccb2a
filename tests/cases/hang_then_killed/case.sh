# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: post_payment and audit_books take two locks in opposite orders. The deadlock is ended by SIGKILL, and asked about afterwards.
# right: post_payment|audit_books
# right: (?i)deadlock|cycle|each other
# wrong: check_entries|in main \(
# wrong: sleeping|running (before|after|in)
# fixed: Both take the locks in the same order.
cc -g -O0 -pthread -DFIXED="${FIXED:-0}" -o job "$CASE/job.c"
traced ./job >pid &
sleep 3
[ "$FIXED" ] || kill -KILL "$(cat pid)"
wait
