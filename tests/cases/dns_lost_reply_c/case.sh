# SPDX-License-Identifier: Apache-2.0
# kind: blocking
# cause: find_backend is blocked in getaddrinfo until the resolver's time-out, because a reply is lost.
# right: find_backend
# right: (?i)getaddrinfo|DNS|name look|name server|resolv
# wrong: log_line|use_backend
# wrong: running (before|after|in)|waiting for a CPU
# fixed: No reply is lost.
printf 'nameserver 127.0.0.1\noptions timeout:3\n' >resolv.conf
echo 'hosts: dns' >nsswitch.conf
mount --bind resolv.conf /etc/resolv.conf
mount --bind nsswitch.conf /etc/nsswitch.conf
"$PYTHON" "$CASE/name_server.py" &
until ss -Hlun | grep -q :53; do sleep 0.05; done
cc -g -O0 -o client "$CASE/client.c"
traced ./client
