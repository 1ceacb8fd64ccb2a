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
mkdir -p "$corpus"/{process_file,merged_file,text}

LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real EEG_MAX_SIZE=64K \
	"$build/tests/programs/every_call"
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real EEG_PROBE='f_*' \
	"$build/tests/programs/probed" jumps
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real OCL_ICD_VENDORS=pocl.icd \
	POCL_CACHE_DIR=$build/tests/pocl EEG_DISABLE=pthread,memcpy,file \
	"$build/tests/programs/opencl" >/dev/null
LD_LIBRARY_PATH=$build LD_PRELOAD=libeegpre.so EEG_DIR=$work/real "$build/tests/programs/wakeups"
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

for target in "$@"; do
	if ! "$build/fuzz/tests/fuzz-$target" -max_total_time="$seconds" -timeout=30 \
		-rss_limit_mb=1024 -artifact_prefix="$build/fuzz/$target-" \
		"$corpus/$target" 2>"$work/log"; then
		tail -n 60 "$work/log" >&2
		exit 1
	fi
	echo "fuzz $target: $(tail -n 1 "$work/log")"
done
