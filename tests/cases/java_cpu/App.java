/* SPDX-License-Identifier: Apache-2.0 */
public class App {
    static final int ITEMS = Http.FIXED ? 100 : 40_000_000;
    static volatile long lastPrice;

    static long priceBasket() {
        long price = 1;
        for (int item = 0; item < ITEMS; item++) {
            price = price * 31 + (price >>> 7) % 1001;
        }
        return price;
    }

    static void sendReceipt() throws InterruptedException {
        Thread.sleep(5);
    }

    static void buy() throws InterruptedException {
        lastPrice = priceBasket();
        sendReceipt();
    }

    public static void main(String[] arguments) throws Exception {
        Http.serve(App::buy);
    }
}
