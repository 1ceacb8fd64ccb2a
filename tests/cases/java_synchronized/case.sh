# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# cause: updateInventory is synchronized and sleeps for 100 ms, so requests queue for its monitor.
# right: updateInventory
# wrong: sendReceipt|PosixSemaphore|Signal Dispatcher|DestroyJavaVM|pthread_join|EPoll|Periodic|Compiler|Finalizer|Reference Handler
# fixed: updateInventory does not sleep.
. "$CASE/../lib/server.sh"
start_java
load --clients 4 /buy
stop_servers
