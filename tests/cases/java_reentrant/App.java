/* SPDX-License-Identifier: Apache-2.0 */
import java.util.concurrent.locks.ReentrantLock;

public class App {
    static final ReentrantLock ledgerLock = new ReentrantLock();
    static long entries;

    static void updateLedger() throws InterruptedException {
        ledgerLock.lock();
        try {
            if (!Http.FIXED) {
                Thread.sleep(100);
            }
            entries++;
        } finally {
            ledgerLock.unlock();
        }
    }

    static void sendReceipt() throws InterruptedException {
        Thread.sleep(5);
    }

    static void buy() throws InterruptedException {
        updateLedger();
        sendReceipt();
    }

    public static void main(String[] arguments) throws Exception {
        Http.serve(App::buy);
    }
}
