# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# cause: Every fifth request calls System.gc() in trimMemory, which stops every thread to walk a large cache.
# right: trimMemory
# right: (?i)garbage|\bGC\b|gc_collect|collector|collections?\b(?!\.)
# wrong: sendReceipt|PosixSemaphore|Signal Dispatcher|DestroyJavaVM|pthread_join|EPoll|Periodic|Compiler|Finalizer|Reference Handler
# fixed: Nothing calls trimMemory.
. "$CASE/../lib/server.sh"
start_java -Xms512m -Xmx512m
load --clients 2 --think 20 /buy
stop_servers
