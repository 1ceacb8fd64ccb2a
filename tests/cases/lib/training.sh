# SPDX-License-Identifier: Apache-2.0
# Sourced by the cases that load a framework. Their Python environment holds requirements-training.txt.

TRAINING_PYTHON=$BUILD/cases/training/bin/python
export PYTHONPATH=$CASE/../lib/training
export OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo JAX_PLATFORMS=cpu CUDA_VISIBLE_DEVICES=
export HF_HUB_OFFLINE=1 NO_GCE_CHECK=true TF_CPP_MIN_LOG_LEVEL=2
export KERAS_HOME=$PWD/keras TORCHINDUCTOR_CACHE_DIR=$PWD/inductor

# Two ranks of the script given, with their launcher traced too.
traced_torchrun() {
    traced "$TRAINING_PYTHON" -m torch.distributed.run --nproc_per_node 2 --master_addr 127.0.0.1 --master_port 29500 "$@"
}
