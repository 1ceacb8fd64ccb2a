/* SPDX-License-Identifier: Apache-2.0 */
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;

/** Serves /health and /buy on port 8000, from four threads. */
class Http {
    static final boolean FIXED = "1".equals(System.getenv("FIXED"));

    interface Handler {
        void handle() throws InterruptedException;
    }

    static void serve(Handler buy) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8000), 0);
        route(server, "/health", () -> {});
        route(server, "/buy", buy);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
    }

    private static void route(HttpServer server, String path, Handler handler) {
        server.createContext(path, exchange -> {
            try (exchange) {
                handler.handle();
                exchange.sendResponseHeaders(200, 2);
                exchange.getResponseBody().write("ok".getBytes());
            } catch (InterruptedException error) {
                throw new IOException(error);
            }
        });
    }
}
