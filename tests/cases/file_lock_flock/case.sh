# SPDX-License-Identifier: Apache-2.0
# kind: blocking
# kind: graph
# cause: look_up waits for a file lock (flock), which another process holds in prefetch, across copy_next_shard.
# right: copy_next_shard|prefetch
# wrong: (running|sleeping|waiting for a CPU).* in look_up
# wrong: warm_up|use_entry
# fixed: The copy is quick.
traced "$PYTHON" "$CASE/job.py"
