# SPDX-License-Identifier: Apache-2.0
# kind: names
# cause: Journal::flush_all sleeps, through Rust's standard library, with a mutex held. The symbols are mangled in the v0 scheme.
# right: \bflush_all\b
# wrong: in (nanosleep|sleep|main|std::\S+) \(
rustc -O -g -C symbol-mangling-version=v0 -o job "$CASE/job.rs"
traced ./job
