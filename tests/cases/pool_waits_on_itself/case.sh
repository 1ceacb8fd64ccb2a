# SPDX-License-Identifier: Apache-2.0
# kind: graph
# cause: A deadlock: both of a pool's workers wait in load_region for tasks that only they could run.
# right: load_region
# right: (?i)deadlock|starv|\bpool\b|\bh[au]ng|\b(no|all|every)\b.{0,20}\b(thread|worker)|nothing (can|could|will)
# wrong: in (<listcomp>|<module>|main|load_tile) \(
# wrong: read_index
# fixed: The pool has a worker to spare.
traced "$PYTHON" "$CASE/job.py" &
sleep 3
ask
