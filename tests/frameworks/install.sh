#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Usage: install.sh BUILD_FOLDER [torch]
# Fetches what the framework tests run on: JAX and two releases of TensorFlow from
# PyPI; and from conda-forge other Pythons, Javas and Nodes, MPICH, LLVM's OpenMP
# and NVIDIA's driver library. `torch` adds PyTorch's wheel, of over 5 GB.
set -eu

mkdir -p "$1/frameworks"
home=$(realpath "$1/frameworks")

python=/usr/bin/python3

wheels() {
	folder=$home/$1
	shift
	[ -e "$folder/complete" ] && return
	"$python" -m venv --clear "$folder"
	"$folder/bin/pip" install --quiet --no-compile "$@"
	touch "$folder/complete"
}

# It cannot be imported beside NumPy 2.5.
wheels tensorflow-2.22 tensorflow-cpu==2.22.0 'numpy<2.5'
wheels jax-0.10 jax==0.10.2
[ "${2-}" != torch ] || wheels torch-2.16 torch==2.16.0 transformers==5.27.1 numpy

# It has no wheels for Python 3.12 or later.
old_tensorflow() {
	wheels tensorflow-2.15 tensorflow-cpu==2.15.1
}
if "$python" -c 'import sys; sys.exit(sys.version_info >= (3, 12))'; then old_tensorflow; fi

if ! command -v micromamba >/dev/null; then
	echo "Without micromamba, the tests of other runtimes' versions will skip."
	exit 0
fi

conda() {
	folder=$home/$1
	shift
	[ -d "$folder/conda-meta" ] ||
		micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@" >/dev/null
}

for version in 3.10 3.12 3.13 3.14; do
	conda "python-$version" "python=$version" python-gil
done
conda python-3.15 "python=3.15.*=*_cp315"
conda python-3.9 python=3.9
conda python-3.13t python-freethreading=3.13
conda python-3.14t python-freethreading=3.14
conda java-25 openjdk=25
conda node-18 nodejs=18
conda node-26 nodejs=26
conda mpich "mpich>=4" llvm-openmp
conda libcuda --no-deps cuda-compat-impl
[ -e "$home/tensorflow-2.15/complete" ] || conda for-tensorflow python=3.11
python=$home/for-tensorflow/bin/python
old_tensorflow
