# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# cause: What build_rows allocates sets off full garbage collections, and each one walks a large cache.
# right: build_rows
# right: (?i)garbage|\bGC\b|gc_collect|collector|collections?\b(?!\.)
# wrong: send_receipt|(?i:arbiter)|wait_for_signals|selectors\.py|gthread\.py|\b_worker\b
# fixed: The collector is off, which leaves send_receipt as the main cost.
. "$CASE/../lib/server.sh"
start_gunicorn
load --think 20 /report
stop_servers
