# SPDX-License-Identifier: Apache-2.0
# kind: server
# cause: refresh_cache, in a background thread, holds a lock for 200 ms at a time, and requests wait for it in lookup.
# right: refresh_cache|\blookup\b
# wrong: \brefresher\b|(?i:arbiter)|wait_for_signals|selectors\.py|gthread\.py|\b_worker\b
# fixed: refresh_cache does its slow work before it takes the lock.
. "$CASE/../lib/server.sh"
start_gunicorn
load --clients 3 --think 50 /item
stop_servers
