# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# cause: call_legacy sleeps for 200 ms in each request.
# right: call_legacy
# wrong: send_receipt|\bselect\b|\bpoll\b|accept
# fixed: call_legacy does not sleep.
. "$CASE/../lib/server.sh"
traced php -q -S 127.0.0.1:8000 "$CASE/app.php" &
wait_for_app
load --think 50 /buy
stop_servers
