#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Traces the tutorial's slow service and its Redis on loopback, and prints the
# report. Usage: demo.sh BUILD_FOLDER
set -euo pipefail

build=$(realpath "$1")
out=$1/demo
shop=$(dirname "$0")/../docs/shop.py

if ! { command -v redis-server curl && /usr/bin/python3 -c 'import redis'; } >/dev/null 2>&1; then
	echo "demo: it needs redis-server, curl and python3-redis; run 'make deps'" >&2
	exit 1
fi
rm -rf "$out"
mkdir -p "$out"

# The loader splits LD_PRELOAD at spaces, so the library is found by name.
traced=(env "LD_LIBRARY_PATH=$build" LD_PRELOAD=libeegpre.so EEG_ENABLE=protocols
	"EEG_DIR=$(realpath "$out")/trace")

servers=()
trap '[[ ${#servers[@]} == 0 ]] || kill "${servers[@]}" 2>/dev/null' EXIT

free_port() {
	/usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# Usage: serve PORT COMMAND...
serve() {
	"${traced[@]}" "${@:2}" >>"$out/log" 2>&1 &
	servers+=($!)
	until grep -q ":$(printf %04X "$1") 00000000:0000 0A" /proc/net/tcp; do
		if ! kill -0 $! 2>/dev/null || ((SECONDS > 60)); then
			echo "demo: $2 did not start; see $out/log" >&2
			exit 1
		fi
		sleep 0.02
	done
}

echo "Tracing docs/shop.py, a slow web service, and its Redis."
store=$(free_port)
serve "$store" redis-server --bind 127.0.0.1 --port "$store" --save '' --dir "$out"
port=$(free_port)
serve "$port" /usr/bin/python3 "$shop" "$port" "$store"
curl --silent --show-error --fail --noproxy '*' "http://127.0.0.1:$port/cart/[1-50]" >/dev/null
kill "${servers[@]}"
wait
servers=()

echo
echo "\$ eeg-report $out/trace"
"$build/eeg-report" "$out/trace"
echo
echo "docs/tutorial.md goes on from here to the fix."
