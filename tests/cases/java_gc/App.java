/* SPDX-License-Identifier: Apache-2.0 */
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

public class App {
    static final Map<Integer, int[]> cache = new HashMap<>();
    static final AtomicInteger requests = new AtomicInteger();

    static void trimMemory() {
        System.gc();
    }

    static void sendReceipt() throws InterruptedException {
        Thread.sleep(5);
    }

    static void buy() throws InterruptedException {
        if (requests.incrementAndGet() % 5 == 0 && !Http.FIXED) {
            trimMemory();
        }
        sendReceipt();
    }

    public static void main(String[] arguments) throws Exception {
        for (int key = 0; key < 1_500_000; key++) {
            cache.put(key, new int[2]);
        }
        Http.serve(App::buy);
    }
}
