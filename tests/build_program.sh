#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Usage: build_program.sh SOURCE OUTPUT. The source may have these lines:
#   // lib: FLAGS     also build it with -DLIB, as libNAME.so
#   // build: FLAGS   more flags for the program
set -euo pipefail

root=$PWD
source=$root/$1
name=$(basename "$2")
compiler=${CROSS-}gcc
[[ $source == *.cpp ]] && compiler=${CROSS-}g++
common=(-O1 -g -Wall -Wextra ${WERROR:+"$WERROR"} -D_GNU_SOURCE -I"$root" -pthread
	-fno-builtin-memcpy -fno-builtin-memmove -U_FORTIFY_SOURCE)

mkdir -p "$(dirname "$2")"
cd "$(dirname "$2")"
if grep -q '^// lib:' "$source"; then
	read -ra flags <<<"$(sed -n 's|^// lib: *||p' "$source")"
	"$compiler" "${common[@]}" -DLIB -shared -fPIC "$source" -o "lib$name.so" "${flags[@]}"
fi
read -ra flags <<<"$(sed -n 's|^// build: *||p' "$source")"
"$compiler" "${common[@]}" "$source" -o "$name" "${flags[@]}"
