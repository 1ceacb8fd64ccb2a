/* SPDX-License-Identifier: Apache-2.0 */
public class App {
    static long sold;

    static synchronized void updateInventory() throws InterruptedException {
        if (!Http.FIXED) {
            Thread.sleep(100);
        }
        sold++;
    }

    static void sendReceipt() throws InterruptedException {
        Thread.sleep(5);
    }

    static void buy() throws InterruptedException {
        updateInventory();
        sendReceipt();
    }

    public static void main(String[] arguments) throws Exception {
        Http.serve(App::buy);
    }
}
