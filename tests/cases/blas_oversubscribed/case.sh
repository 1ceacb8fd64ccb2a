# SPDX-License-Identifier: Apache-2.0
# kind: blocking
# cause: Four processes on two cores each run multiply_blocks with eight BLAS threads, which spin while the others wait for a CPU.
# right: multiply_blocks|(?i:blas|gemm)
# right: (?i)for a (CPU|core)|oversubscri|threads.{0,60}(cores|CPUs)
# wrong: pthread_mutex_unlock|in (main|<module>) \(|_handle_(workers|tasks|results)
# fixed: One process for each core, with one BLAS thread.
traced "$PYTHON" "$CASE/job.py"
