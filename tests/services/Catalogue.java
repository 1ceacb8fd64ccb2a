/* SPDX-License-Identifier: Apache-2.0 */
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;

/** A small service, which lists fifty items. Usage: java Catalogue.java PORT */
public class Catalogue {
    static byte[] list() {
        StringBuilder page = new StringBuilder("[");
        for (int i = 0; i < 50; i++) {
            page.append(String.format("{\"id\":%d,\"name\":\"item %d\"},", i, i));
        }
        page.setCharAt(page.length() - 1, ']');
        return page.toString().getBytes();
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        int port = Integer.parseInt(arguments[0]);
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
        server.createContext("/", exchange -> {
            try (exchange) {
                byte[] page = list();
                exchange.sendResponseHeaders(200, page.length);
                exchange.getResponseBody().write(page);
            }
        });
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
    }
}
