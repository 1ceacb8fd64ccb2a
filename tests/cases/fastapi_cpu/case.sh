# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# kind: computing
# cause: score_items computes in plain Python on the event loop, between two quick calls to Redis.
# right: score_items
# wrong: save_result|selectors\.py|selector_events\.py|base_events\.py|main_loop
# wrong: redis-server|aeApiPoll|aeMain|bioProcess|background_thread
# fixed: score_items scores a hundred items.
. "$CASE/../lib/server.sh"
start_redis
start_uvicorn
load --clients 2 --think 50 /item /rank
stop_servers
