/* SPDX-License-Identifier: Apache-2.0 */
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Tests find the lines that matter by their comments. */
public class Scenes {
    static final Object monitor = new Object();
    static final Lock lock = new ReentrantLock();
    static volatile long sink;

    interface Work {
        void run() throws Exception;
    }

    static void pause(boolean really) throws InterruptedException {
        if (really) {
            Thread.sleep(20); // pause
        }
    }

    static void middle(boolean really) throws InterruptedException {
        sink++;
        pause(really); // middle
    }

    static void outer(boolean really) throws InterruptedException {
        sink++;
        middle(really); // outer
    }

    /** Sleeps while it is interpreted, and again once it is compiled and inlined. */
    static void tiers() throws InterruptedException {
        for (int round = 0; round < 8; round++) {
            for (int i = 0; i < 300_000; i++) {
                outer(i == 0); // tiers
            }
        }
    }

    static long mix(long value, int rounds) {
        for (long i = 0; i < rounds; i++) { // mix
            value = value * 31 + (value >>> 7) % 1001; // mix
        }
        return value;
    }

    static long light(long value) {
        return mix(value, 1000); // light
    }

    static long heavy(long value) {
        return mix(value, 3000); // heavy
    }

    static void compute() {
        for (int i = 0; i < 60_000; i++) {
            sink = light(sink) + heavy(sink);
        }
    }

    static Thread start(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }, name);
        thread.start();
        return thread;
    }

    static void monitorFirst(CountDownLatch both) throws InterruptedException {
        synchronized (monitor) {
            both.countDown();
            both.await();
            lock.lock(); // wants the lock
        }
    }

    static void lockFirst(CountDownLatch both) throws InterruptedException {
        lock.lock();
        both.countDown();
        both.await();
        synchronized (monitor) { // wants the monitor
            sink++; // wants the monitor
        }
    }

    static void deadlock() throws InterruptedException {
        CountDownLatch both = new CountDownLatch(2);
        start("the-first-of-two-long-names", () -> monitorFirst(both));
        start("second", () -> lockFirst(both));
        both.await();
        System.out.println("ready");
    }

    static int slowLookUp() throws InterruptedException {
        Thread.sleep(1500); // look up
        return 1;
    }

    static void future() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        sink = pool.submit(Scenes::slowLookUp).get();
        pool.shutdown();
    }

    static void nap(long ms) throws InterruptedException {
        Thread.sleep(ms);
    }

    static void heartbeat() throws InterruptedException {
        nap(10);
    }

    static void backoff() throws InterruptedException {
        heartbeat();
        nap(1500); // backoff
    }

    static void tidy() {
        System.gc(); // tidy
    }

    static void collect() {
        List<int[]> kept = new ArrayList<>();
        for (int i = 0; i < 1_000_000; i++) {
            kept.add(new int[2]);
        }
        for (int i = 0; i < 15; i++) {
            tidy();
        }
        sink = kept.size();
    }

    public static void main(String[] arguments) throws Exception {
        Scenes.class.getDeclaredMethod(arguments[0]).invoke(null);
    }
}
