# SPDX-License-Identifier: Apache-2.0
# kind: server
# cause: Of four requests on one HTTP/2 connection, through nginx with TLS, one sleeps for 500 ms in build_invoice.
# right: build_invoice
# wrong: ngx_master_process_cycle|ngx_epoll_process_events|sigsuspend
# wrong: send_receipt|(?i:arbiter)|wait_for_signals|selectors\.py|gthread\.py|\b_worker\b
# fixed: build_invoice does not sleep.
. "$CASE/../lib/server.sh"
export EEG_ENABLE=protocols
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
    -subj /CN=shop -addext subjectAltName=IP:127.0.0.1
cp "$CASE/nginx.conf" .
start_gunicorn
traced nginx -e stderr -p "$PWD" -c nginx.conf &
wait_for_port 8443
for _ in $(seq 5); do
    curl -f --no-progress-meter --noproxy '*' --proto-default https --cacert cert.pem --http2 --parallel \
        -o 'answer#1' -w '%{time_total}\n' '127.0.0.1:8443/{item?id=1,invoice,item?id=2,item?id=3}' >>latencies
    sleep 0.1
done
print_latency <latencies
stop_servers
