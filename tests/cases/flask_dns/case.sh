# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: blocking
# cause: call_billing looks up a name for each request, and the name server takes 200 ms to answer.
# right: call_billing
# right: (?i)getaddrinfo|\bDNS\b|name.?(look|server)|resol[uv]|look\w* up
# wrong: send_receipt|(?i:arbiter)|wait_for_signals|selectors\.py|gthread\.py|\b_worker\b
# wrong: redis-server|aeApiPoll|aeMain|bioProcess|background_thread
# fixed: call_billing connects to an address.
[ -n "$OWN_MOUNTS" ] || OWN_MOUNTS=1 exec unshare --mount bash -e "$0"
. "$CASE/../lib/server.sh"
echo "nameserver 127.0.0.1" >resolv.conf
mount --bind resolv.conf /etc/resolv.conf
"$PYTHON" "$CASE/name_server.py" &
wait_for_port 53
start_redis
start_gunicorn
load --think 50 /pay
stop_servers
