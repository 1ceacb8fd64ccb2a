# SPDX-License-Identifier: Apache-2.0
# kind: server
# cause: One call in 20 sleeps for 300 ms in check_fraud. Three callers share one channel.
# right: check_fraud
# wrong: wait_for_termination|<module>|\b_serve\b|\b_worker\b|epoll|(?i:timer|event_engine)
# fixed: No call is checked.
. "$CASE/../lib/server.sh"
EEG_ENABLE=protocols traced "$PYTHON" "$CASE/app.py" &
wait_for_port 8000
"$PYTHON" "$CASE/client.py" | print_latency
stop_servers
