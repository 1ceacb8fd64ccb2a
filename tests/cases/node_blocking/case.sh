# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# kind: blocking
# cause: makeThumbnail waits 200 ms for a child process with execFileSync, on the event loop.
# right: makeThumbnail
# wrong: sendReceipt|uv__io_poll|epoll_pwait|uv_cond_wait|uv_sem_wait|WorkerThread
# fixed: makeThumbnail answers from a cache.
. "$CASE/../lib/server.sh"
traced node "$CASE/app.js" &
wait_for_app
load --clients 3 --think 50 /item /item /thumbnail
stop_servers
