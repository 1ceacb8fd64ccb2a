#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Usage: install.sh BUILD_FOLDER
# Fetches NVIDIA's own packages for the tests: CUDA 12's runtime and headers,
# and a CUDA 13 toolkit unless nvcc is on the PATH. None needs a GPU.
set -eu

fetch() {
	folder=$1
	shift
	[ -e "$folder/complete" ] && return
	"$venv/bin/pip" install --quiet --no-deps --upgrade --target "$folder" "$@"
	touch "$folder/complete"
}

venv=$1/venv
[ -x "$venv/bin/pip" ] || /usr/bin/python3 -m venv "$venv"

fetch "$1/cuda12" nvidia-cuda-runtime-cu12==12.9.79 nvidia-cuda-nvcc-cu12==12.9.86 \
	nvidia-cuda-cupti-cu12==12.9.79 nvidia-cuda-profiler-api-cu12==12.9.79
command -v nvcc >/dev/null ||
	fetch "$1/cuda13" nvidia-cuda-runtime==13.0.96 nvidia-cuda-nvcc==13.0.88 \
		nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-cccl==13.0.85 \
		nvidia-cuda-cupti==13.0.85 nvidia-nvtx==13.0.85 nvidia-nccl-cu13==2.28.9 \
		nvidia-cuda-profiler-api==13.0.85
