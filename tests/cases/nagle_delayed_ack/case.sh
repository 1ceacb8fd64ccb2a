# SPDX-License-Identifier: Apache-2.0
# kind: blocking
# cause: do_GET writes head and body apart, so Nagle's algorithm holds each body for 40 ms, until the client's delayed ACK.
# right: do_GET
# right: (?i)nagle|NODELAY|delayed.ACK
# wrong: (running|sleeping|the network).* in fetch_all
# wrong: (running|sleeping).* in (do_GET|<module>)
# fixed: The server sets TCP_NODELAY.
traced "$PYTHON" "$CASE/server.py" &
until ss -Hltn | grep -q :8000; do sleep 0.05; done
traced "$PYTHON" "$CASE/client.py"
wait $!
