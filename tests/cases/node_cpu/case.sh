# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# kind: computing
# cause: renderReport computes on the event loop, so that every other request waits too.
# right: renderReport
# wrong: sendReceipt|Builtins_|memcpy|uv__io_poll|epoll_pwait|uv_cond_wait|uv_sem_wait|WorkerThread
# fixed: renderReport renders a hundred rows.
. "$CASE/../lib/server.sh"
traced node "$CASE/app.js" &
wait_for_app
load --clients 2 --think 50 /item /report
stop_servers
