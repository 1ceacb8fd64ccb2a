# SPDX-License-Identifier: Apache-2.0
# kind: names
# cause: flush_journal sleeps. Its name is only in the compressed .gnu_debugdata section, as in Fedora's packages.
# right: flush_journal
# wrong: write_summary|in main\b
cc -g -O0 -o job "$CASE/job.c"
objcopy --only-keep-debug job symbols
objcopy --strip-all --keep-symbol=flush_journal --keep-symbol=write_summary --keep-symbol=main symbols
xz symbols
strip --strip-all job
objcopy --add-section .gnu_debugdata=symbols.xz job
traced ./job
