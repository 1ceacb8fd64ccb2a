# SPDX-License-Identifier: Apache-2.0
# kind: server
# cause: update_index sleeps for 100 ms while it holds a Mutex that every request needs.
# right: update_index
# wrong: send_receipt|accept|\bincoming\b|\brecv\b
# fixed: update_index does not sleep.
. "$CASE/../lib/server.sh"
rustc --edition 2021 -O -g "$CASE/app.rs"
traced ./app &
wait_for_app
load --clients 4 /buy
stop_servers
