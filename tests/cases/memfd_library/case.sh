# SPDX-License-Identifier: Apache-2.0
# kind: names
# cause: flush_journal sleeps, in a library that was loaded from a memfd.
# right: flush_journal
# wrong: in main \(
cc -D_GNU_SOURCE -g -O1 -shared -fPIC -o packed.so "$CASE/library.c"
cc -D_GNU_SOURCE -g -O0 -o host "$CASE/host.c" -ldl
traced ./host
