# SPDX-License-Identifier: Apache-2.0
# kind: names
# cause: flush_journal sleeps, in a library whose file was deleted as soon as it was loaded.
# right: flush_journal
# wrong: in main \(
cc -g -O1 -shared -fPIC -o unpacked.so "$CASE/library.c"
cc -g -O0 -o host "$CASE/host.c" -ldl
traced ./host
