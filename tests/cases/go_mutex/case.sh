# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# cause: updateStock sleeps for 100 ms while it holds a sync.Mutex that every request needs.
# right: updateStock
# wrong: sendReceipt|asmcgocall|runtime/cgo|_cgo_|sysmon|netpoll|epoll|findRunnable|notesleep
# fixed: updateStock does not sleep.
. "$CASE/../lib/server.sh"
go build -o app "$CASE/app.go"
traced ./app &
wait_for_app
load --clients 4 /buy
stop_servers
