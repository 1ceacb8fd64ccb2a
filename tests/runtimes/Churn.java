/* SPDX-License-Identifier: Apache-2.0 */
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;

/** Rounds of collection, deoptimisation, unloading and new threads. Each prints one sum. */
public class Churn {
    public static class Step implements LongUnaryOperator {
        public long applyAsLong(long value) {
            for (int i = 0; i < 20; i++) {
                value = value * 31 + Long.toString(value).hashCode();
            }
            return value;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator load(byte[] code) throws Exception {
            Class<?> fresh = defineClass("Churn$Step", code, 0, code.length);
            return (LongUnaryOperator) fresh.getConstructor().newInstance();
        }
    }

    static final ReentrantLock lock = new ReentrantLock();
    static long total;

    static long descend(LongUnaryOperator step, long value, int depth) {
        if (depth == 0 && value % 97 == 0) {
            throw new ArithmeticException();
        }
        return depth == 0 ? step.applyAsLong(value) : descend(step, value + 1, depth - 1) + 1;
    }

    static void work(LongUnaryOperator step) {
        List<long[]> garbage = new ArrayList<>();
        for (int i = 0; i < 8000; i++) {
            long value;
            try {
                value = descend(step, i, i % 40);
            } catch (ArithmeticException error) {
                value = 1;
            }
            garbage.add(new long[i % 300]);
            lock.lock();
            synchronized (Churn.class) {
                total += value + garbage.size();
            }
            lock.unlock();
        }
    }

    public static void main(String[] arguments) throws Exception {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1_000_000_000L;
        byte[] code;
        try (InputStream in = Churn.class.getResourceAsStream("Churn$Step.class")) {
            code = in.readAllBytes();
        }
        do {
            List<Thread> threads = new ArrayList<>();
            total = 0;
            for (int i = 0; i < 4; i++) {
                LongUnaryOperator step = i == 0 ? new Loader().load(code) : new Step();
                threads.add(new Thread(() -> work(step), "a-thread-of-one-round-" + i));
                threads.get(i).start();
            }
            System.gc();
            for (Thread thread : threads) {
                thread.join();
            }
            System.out.println("sum " + total);
        } while (System.nanoTime() < end);
    }
}
