# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: blocking
# cause: audit logs 16 kB a request to standard error, a pipe whose untraced reader is slow.
# right: \baudit\b
# wrong: send_receipt|(?i:arbiter)|wait_for_signals|selectors\.py|gthread\.py|\b_worker\b
# fixed: audit logs a short line.
. "$CASE/../lib/server.sh"
mkfifo log_pipe
"$PYTHON" "$CASE/slow_reader.py" <log_pipe &
start_gunicorn 2>log_pipe
load --clients 3 /item
stop_servers
