#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Usage: install.sh BUILD_FOLDER [torch]
# Fetches what the framework tests run on: two releases of TensorFlow from PyPI,
# and other Pythons from conda-forge. `torch` adds PyTorch's wheel, of over 5 GB.
set -eu

mkdir -p "$1/frameworks"
home=$(realpath "$1/frameworks")

wheels() {
	folder=$home/$1
	shift
	[ -e "$folder/complete" ] && return
	/usr/bin/python3 -m venv "$folder"
	"$folder/bin/pip" install --quiet --no-compile "$@"
	touch "$folder/complete"
}

wheels tensorflow-2.22 tensorflow-cpu==2.22.0
wheels tensorflow-2.15 tensorflow-cpu==2.15.1
[ "${2-}" != torch ] || wheels torch-2.16 torch==2.16.0 numpy

for version in 3.10 3.12 3.13 3.14; do
	[ -x "$home/python-$version/bin/python" ] && continue
	if ! command -v micromamba >/dev/null; then
		echo "Without micromamba, the tests of other Python versions will skip."
		break
	fi
	micromamba create --quiet --yes --prefix "$home/python-$version" \
		--channel conda-forge "python=$version" python-gil >/dev/null
done
