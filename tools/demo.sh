#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Traces redis-server and redis-benchmark on loopback as two hosts, merges
# their files and prints the report. Usage: demo.sh BUILD_FOLDER
set -euo pipefail

build=$(realpath "$1")
out=$1/demo

for program in redis-server redis-benchmark; do
	if ! command -v "$program" >/dev/null; then
		echo "demo: $program is missing; run 'make deps'" >&2
		exit 1
	fi
done
rm -rf "$out"
mkdir -p "$out"
work=$(realpath "$out")

# The loader splits LD_PRELOAD at spaces, so the library is found by name.
traced=(env "LD_LIBRARY_PATH=$build" LD_PRELOAD=libeegpre.so)

server=
trap '[[ -z $server ]] || kill "$server" 2>/dev/null' EXIT

start_server() {
	port=$((20000 + RANDOM % 10000))
	rm -rf "$work/server"
	: >"$work/server.log"
	"${traced[@]}" EEG_HOST=server EEG_DIR="$work/server" \
		redis-server --bind 127.0.0.1 --port "$port" --save '' \
		--dir "$work" >>"$work/server.log" &
	server=$!
	for _ in {1..300}; do
		grep -q 'Ready to accept' "$work/server.log" && return
		kill -0 "$server" 2>/dev/null || return
		sleep 0.02
	done
	return 1
}

# Another port, if that one was taken.
if ! { start_server || start_server || start_server; }; then
	echo "demo: redis-server did not start; see $out/server.log" >&2
	exit 1
fi

echo "Tracing redis-benchmark (host \"client\") against redis-server (host \"server\")."
"${traced[@]}" EEG_HOST=client EEG_DIR="$work/client" \
	redis-benchmark -h 127.0.0.1 -p "$port" -n 20000 -c 10 -t set,get --csv \
	>"$work/client.log"
kill "$server"
wait "$server"
server=

echo
echo "\$ eeg-merge -o $out/run.eeg $out/server $out/client"
"$build/eeg-merge" -o "$out/run.eeg" "$out/server" "$out/client"
echo
echo "\$ eeg-report $out/run.eeg"
"$build/eeg-report" "$out/run.eeg"
echo
echo "For the timeline: $build/eeg-view $out/run.eeg"
