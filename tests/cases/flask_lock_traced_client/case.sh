# SPDX-License-Identifier: Apache-2.0
# kind: server
# cause: As in flask_lock, requests wait in lookup for a lock that refresh_cache holds. Here the client is traced too.
# right: refresh_cache|\blookup\b
# wrong: \brefresher\b|(?i:arbiter)|wait_for_signals|selectors\.py|gthread\.py|\b_worker\b
# wrong: \bthink\b|load\.py
# fixed: refresh_cache does its slow work before it takes the lock.
. "$CASE/../lib/server.sh"
start_gunicorn "$CASE/../flask_lock"
traced "$PYTHON" "$CASE/../lib/load.py" --clients 3 --think 50 /item
stop_servers
