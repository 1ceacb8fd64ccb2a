# SPDX-License-Identifier: Apache-2.0
# kind: server
# kind: runtime
# kind: computing
# cause: priceBasket computes, in compiled Java.
# right: priceBasket
# wrong: sendReceipt|JVM_ArrayCopy|PosixSemaphore|Signal Dispatcher|DestroyJavaVM|pthread_join|EPoll|Periodic|Compiler|Finalizer|Reference Handler
# fixed: priceBasket prices a hundred items.
. "$CASE/../lib/server.sh"
start_java
load --think 50 /buy
stop_servers
