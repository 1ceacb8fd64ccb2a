# SPDX-License-Identifier: Apache-2.0
# kind: names
# cause: Journal::flush_all sleeps with a mutex held. Built without -g, its only name is a symbol mangled in the v0 scheme.
# right: \bflush_all\b
# wrong: in (nanosleep|sleep|main|std::\S+) \(
rustc -O -C symbol-mangling-version=v0 -o job "$CASE/job.rs"
traced ./job
