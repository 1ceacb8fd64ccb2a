# SPDX-License-Identifier: Apache-2.0
# kind: server
# cause: One request in 100 sleeps for 2 s in retry_backoff, which is longer than the other 99 take together.
# right: retry_backoff
# wrong: count_visit|(?i:arbiter)|wait_for_signals|selectors\.py|gthread\.py|\b_worker\b
# wrong: redis-server|aeApiPoll|aeMain|bioProcess|background_thread
# fixed: No request backs off.
. "$CASE/../lib/server.sh"
export EEG_ENABLE=protocols
start_redis
start_gunicorn
load --clients 2 --think 3 /item
stop_servers
