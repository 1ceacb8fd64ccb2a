# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# cause: Sixteen clients share an asyncpg pool of one connection, so load_order waits 250 ms to make a 20 ms query.
# right: load_order
# right: (?i)(?<!_)pool|queu|acquir|\block|semaphore|\bh[eo]ld|\bturn\b|(free|for a|one) connection
# wrong: (?i)wal.?writer|autovac|checkpointer|bgwriter|background.?writer|launcher|postmaster|ServerLoop|WaitEventSetWait
# wrong: quote_shipping|selectors\.py|selector_events\.py|base_events\.py|main_loop
# fixed: The pool has sixteen connections, which leaves quote_shipping as the main cost.
. "$CASE/../lib/server.sh"
start_postgres
start_uvicorn
load --clients 16 /order
stop_servers
