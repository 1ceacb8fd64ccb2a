#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Usage: kit.sh BUILD_FOLDER
# Gathers what `make check-gpu` runs, with all the libraries that it needs but glibc.
set -eu

kit=$1/gpu-kit

# Usage: copy_libraries FOLDER FILE...
copy_libraries() {
	folder=$1
	shift
	ldd "$@" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|pthread)\.so/ { print $3 }' | sort -u |
		xargs cp -L -t "$folder"
}

rm -rf "$kit"
mkdir -p "$kit/tools" "$kit/unwinder"
cp "$1/libeegpre.so" "$kit"
cp "$1/eeg-report" "$1/eeg-dump" "$kit/tools"
copy_libraries "$kit/tools" "$1/eeg-report" "$1/eeg-dump"
unwinder=$(${CC:-cc} -print-file-name=libunwind-x86_64.so.8)
cp -L "$unwinder" "$kit/unwinder"
copy_libraries "$kit/unwinder" "$unwinder"
