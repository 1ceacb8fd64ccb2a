# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# cause: updateLedger sleeps for 100 ms while it holds a ReentrantLock that every request needs.
# right: updateLedger
# wrong: sendReceipt|PosixSemaphore|Signal Dispatcher|DestroyJavaVM|pthread_join|EPoll|Periodic|Compiler|Finalizer|Reference Handler
# fixed: updateLedger does not sleep.
. "$CASE/../lib/server.sh"
start_java
load --clients 4 /buy
stop_servers
