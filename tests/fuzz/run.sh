#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Usage: run.sh BUILD_FOLDER SECONDS TARGET... Seeds come from real recordings.
set -euo pipefail

build=$(realpath "$1")
seconds=$2
shift 2
corpus=$build/fuzz/corpus
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$corpus"/{process_file,merged_file,text,protocols}

LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real EEG_MAX_SIZE=64K \
	"$build/tests/programs/every_call"
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real EEG_PROBE='f_*' \
	"$build/tests/programs/probed" jumps
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real OCL_ICD_VENDORS=pocl.icd \
	POCL_CACHE_DIR=$build/tests/pocl EEG_DISABLE=pthread,memcpy,file \
	"$build/tests/programs/opencl" >/dev/null
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real "$build/tests/programs/wakeups"
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real "$build/tests/programs/annotated"
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real "$build/tests/programs/openmp" >/dev/null
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real EEG_DISABLE=memcpy \
	/usr/bin/python3 -Sc 'import time; time.sleep(0.001)'
EEG_MAX_SIZE=64K "$build/eeg-record" -o "$work/viewed" sleep 0.01
"$build/tests/generate" "$work/pair" rounds=20
"$build/tests/generate" "$work/cluster" hosts=4 links=5 rounds=10
cp "$work"/real/* "$corpus/process_file"
cat "$work"/pair/* >"$corpus/process_file/pair"
cat "$work"/viewed/* >"$corpus/process_file/viewed"
for trace in real pair cluster viewed; do
	"$build/eeg-merge" -q -o "$corpus/merged_file/$trace" "$work/$trace" 2>/dev/null
done
printf '1.5GiB' >"$corpus/text/size"
printf '\x41GET /a?b HTTP/1.1\r\ntraceparent: 0\r\nTransfer-Encoding: chunked\r\n\r\n1\x05\r\na\r\n0\x03\r\n\r\n\xffHTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\na' >"$corpus/protocols/http"
# shellcheck disable=SC2016 # Redis's own dollars
printf '\x13*2\r\n$3\r\nGET\r\n$1\r\na\r\n\xff%%1\r\n$1\r\na\r\n*1\r\n:1\r\n' >"$corpus/protocols/redis"
printf '\x07\0\0\0\x08\x04\xd2\x16\x2f\x80N\x14\0\0\0\x09\0\3\0\0\0Q\0\0\0\x0bselect\0\xffZ\0\0\0\5I' >"$corpus/protocols/postgresql"
printf '\x17PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x1d\0\0\x0a\1\5\0\0\0\1\x82\x44\x83\x60\x63\x1f\x40\1a\0\0\0\2\1\4\0\0\0\3\x83\xbf\xff\0\0\1\1\5\0\0\0\1\x88' >"$corpus/protocols/http2"

for target in "$@"; do
	if ! "$build/fuzz/tests/fuzz-$target" -max_total_time="$seconds" -timeout=30 \
		-rss_limit_mb=1024 -artifact_prefix="$build/fuzz/$target-" \
		"$corpus/$target" 2>"$work/log"; then
		tail -n 60 "$work/log" >&2
		exit 1
	fi
	echo "fuzz $target: $(tail -n 1 "$work/log")"
done
