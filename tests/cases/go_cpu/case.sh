# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# kind: computing
# cause: priceBasket computes, in a goroutine.
# right: priceBasket
# wrong: sendReceipt|asmcgocall|runtime/cgo|_cgo_|sysmon|netpoll|epoll|findRunnable|notesleep
# fixed: priceBasket prices a hundred items.
. "$CASE/../lib/server.sh"
go build -o app "$CASE/app.go"
traced ./app &
wait_for_app
load --think 50 /buy
stop_servers
