# SPDX-License-Identifier: Apache-2.0
# kind: server
# cause: A worker of a prefork server sleeps for 200 ms in query_catalog for each request. The master only sleeps.
# right: query_catalog
# wrong: supervise|accept|send_receipt
# fixed: query_catalog does not sleep.
. "$CASE/../lib/server.sh"
gcc -O1 -g -fno-inline -o server "$CASE/server.c"
traced ./server &
wait_for_port 8000
for _ in $(seq 10); do
    curl -fsS --noproxy '*' -o /dev/null -w '%{time_total}\n' 127.0.0.1:8000/catalog >>latencies
    sleep 0.05
done
print_latency <latencies
stop_servers
