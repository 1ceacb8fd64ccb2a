# SPDX-License-Identifier: Apache-2.0
# kind: names
# cause: flush_journal sleeps, in a library linked by lld, whose code's addresses differ from its offsets in the file.
# right: flush_journal
# wrong: write_summary|in (work|main)\b
cc -g -O0 -fuse-ld=lld -shared -fPIC -o library.so "$CASE/library.c"
cc -g -O0 -fuse-ld=lld -no-pie -o job "$CASE/main.c" ./library.so
traced ./job
