# SPDX-License-Identifier: Apache-2.0
# kind: server
# cause: order_names loads 500 customers lazily, with one SELECT each.
# right: order_names
# wrong: (?i)wal.?writer|autovac|checkpointer|bgwriter|background.?writer|launcher|postmaster|ServerLoop|WaitEventSetWait
# wrong: send_receipt|(?i:arbiter)|wait_for_signals|selectors\.py|gthread\.py|\b_worker\b
# fixed: order_names makes one query, with a join.
. "$CASE/../lib/server.sh"
start_postgres
start_gunicorn
load --think 50 /orders
stop_servers
