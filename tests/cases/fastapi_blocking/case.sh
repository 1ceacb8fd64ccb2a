# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# kind: blocking
# cause: fetch_rates makes a blocking 200 ms query on the event loop, so that every other request waits too.
# right: fetch_rates
# wrong: (?i)wal.?writer|autovac|checkpointer|bgwriter|background.?writer|launcher|postmaster|ServerLoop
# wrong: ^(?!.*(pg_sleep|SELECT)).*WaitEventSetWait
# wrong: selectors\.py|selector_events\.py|base_events\.py|main_loop|send_receipt
# fixed: fetch_rates answers from a cache.
. "$CASE/../lib/server.sh"
start_postgres
start_uvicorn
load --clients 3 --think 50 /item /item /quote
stop_servers
