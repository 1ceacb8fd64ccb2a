# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# cause: update_cart sleeps for 100 ms while it holds a Mutex that every request needs.
# right: update_cart
# wrong: send_receipt|\bselect\b|\bp?poll\b|accept|(?i:timer|TimeoutHandler)
# fixed: update_cart does not sleep.
. "$CASE/../lib/server.sh"
traced ruby "$CASE/app.rb" &
wait_for_app
load --clients 4 /buy
stop_servers
