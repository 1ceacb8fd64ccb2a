# SPDX-License-Identifier: Apache-2.0
# kind: computing
# cause: One of a process pool's sixteen tasks computes for long, in parse_huge_record, and map() waits for it.
# right: parse_huge_record
# wrong: parse_record|pymalloc|memcpy|in (main|<module>) \(|_handle_(workers|tasks|results)
# fixed: No record is huge.
traced "$PYTHON" "$CASE/job.py"
