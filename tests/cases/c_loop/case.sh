# SPDX-License-Identifier: Apache-2.0
# kind: computing
# cause: mix_bits computes, and makes no call, between two writes that log_line makes.
# right: mix_bits
# wrong: log_line|in main \(
# fixed: mix_bits does a thousand rounds.
cc -O2 -g -fomit-frame-pointer -o job "$CASE/job.c"
if [ "$FIXED" ]; then rounds=1000; else rounds=700000000; fi
traced ./job $rounds
