# SPDX-License-Identifier: Apache-2.0
"""Private ClickHouse clusters, and a proxy to put before one."""

import http.server
import json
import os
import select
import signal
import ssl
import threading
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from harness import ROOT, TOOLS, free_port, lacking, need, wait_for_port, wait_until

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Fleet:
    """Two shards of a current release."""

    def __init__(self, lab):
        self.lab, self.folder = lab, lab.folder / "cluster"
        self.url = self.control("start")
        self.user, self.password = self.read("credentials").split(":")
        credentials = self.folder / "credentials"
        self.options = "--clickhouse", self.url, "--credentials", credentials

    def control(self, action, *shards):
        words = ROOT / "tools/cluster.sh", action, self.folder, *shards
        return self.lab.run(*words, traced=False).stdout.strip()

    def read(self, name):
        return (self.folder / name).read_text().strip()

    def edit(self, name, old, new, shards=(1, 2)):
        for file in (self.folder / str(shard) / name for shard in shards):
            assert old in file.read_text()
            file.write_text(file.read_text().replace(old, new))

    def is_running(self, shard):
        folder = f"/proc/{self.read(f'{shard}/pid')}/cwd"
        try:
            return os.path.samefile(folder, self.folder / str(shard))
        except OSError:
            return False

    def kill(self, *shards):
        for shard in filter(self.is_running, shards):
            pid = int(self.read(f"{shard}/pid"))
            handle = os.pidfd_open(pid)
            os.kill(pid, signal.SIGKILL)
            select.select([handle], [], [])
            os.close(handle)

    def start_shipper(self, *words):
        return self.lab.start(TOOLS / "eeg-ship", *self.options, *words, traced=False)

    def ship(self, *words, **settings):
        return self.lab.tool("ship", *self.options, *words, **settings)

    def ask(self, *words, shard=1):
        where = "--clickhouse", self.read(f"{shard}/url")
        rows = self.lab.tool("query", "--json", *self.options, *where, *words)
        return json.loads(rows.stdout)

    def sql(self, text, shard=1):
        headers = {"X-ClickHouse-User": self.user, "X-ClickHouse-Key": self.password}
        url = self.read(f"{shard}/url") + "/?default_format=TSVRaw"
        request = urllib.request.Request(url, text.encode(), headers)
        return OPENER.open(request).read().decode()

    def count(self, rows="events", shard=1, database="eeg"):
        """Asks the server itself; 0 while there is no such table."""
        try:
            return int(self.sql(f"SELECT count() FROM {database}.{rows}", shard))
        except OSError:
            return 0

    def make_replicas(self, keeper=None, internal="true", shard="1"):
        """Of its two shards. This engine makes replicated tables, but never starts them."""
        self.kill(1, 2)
        self.edit("config.xml", "</shard><shard>", "")
        flag = f"<internal_replication>{internal}</internal_replication>"
        self.edit("config.xml", "<shard>", "<shard>" + flag)
        for number in (1, 2) if keeper else ():
            more = f"""<zookeeper><node><host>127.0.0.1</host><port>{keeper}</port></node>
                </zookeeper><interserver_http_host>127.0.0.1</interserver_http_host>
                <interserver_http_port>{free_port()}</interserver_http_port><macros>
                <shard>{shard.format(number)}</shard><replica>r{number}</replica>"""
            self.edit("config.xml", "<macros>", more, [number])
        self.control("start")

    def start_whole_server(self, shard):
        """Debian 12's, which is old but has all of replication. Its package is only
        unpacked, since its service would let anyone in."""
        unpacked, folder = self.lab.folder / "server", self.folder / str(shard)
        if not unpacked.exists():
            self.lab.run("apt-get", "download", "clickhouse-server", traced=False)
            (package,) = self.lab.folder.glob("*.deb")
            self.lab.run("dpkg", "-x", package, unpacked, traced=False)
        if not (folder / "old.xml").exists():
            account = f"""<password>{self.password}</password><profile>default</profile>
                <quota>default</quota><networks><ip>127.0.0.1</ip></networks>"""
            (folder / "users.xml").write_text(
                f"""<yandex><profiles><default/></profiles><quotas><default/></quotas>
                <users><default>{account}</default><eeg>{account}</eeg></users></yandex>"""
            )
            more = """<yandex><path>./old/</path><mark_cache_size>9999999</mark_cache_size>
                <logger><log>log</log><level>warning</level></logger><timezone>UTC</timezone>
                <distributed_ddl><path>/ddl</path></distributed_ddl>"""
            text = self.read(f"{shard}/config.xml").replace("eeg_url", "unused")
            text = text.replace("<clickhouse>", more).replace("clickhouse>", "yandex>")
            (folder / "old.xml").write_text(text)
        words = (
            unpacked / "usr/sbin/clickhouse-server",
            f"--config-file={folder}/old.xml",
        )
        server = self.lab.start(*words, traced=False, cwd=folder)
        (folder / "pid").write_text(str(server.pid))
        wait_until(lambda: self.count("one", shard, "system"), "the server")


def need_whole_server():
    if "bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("only Debian 12 has a ClickHouse server")
    if not Path("/usr/share/doc/clickhouse-common").exists():
        lacking("clickhouse-common (tools/deps.sh all)")


def start_zookeeper(lab):
    if not Path("/usr/share/java/zookeeper.jar").exists():
        lacking("libzookeeper-java (tools/deps.sh all)")
    port = free_port()
    (lab.folder / "zoo.cfg").write_text(
        f"dataDir={lab.folder}/zoo\nclientPort={port}\nclientPortAddress=127.0.0.1\n"
        "admin.enableServer=false\nforceSync=no\ntickTime=200\n"
    )
    lab.start(
        *(need("java"), "-Djava.net.preferIPv4Stack=true", "-cp"),
        "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-nop.jar",
        *("org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"),
        traced=False,
    )
    wait_for_port(port)
    return port


class Proxy(http.server.ThreadingHTTPServer):
    """Answers inserts with the given (status, text) first, and then passes them on."""

    def __init__(self, fleet, *faults, certificate=None):
        self.faults, self.paths, proxy = list(faults), [], self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                proxy.paths.append(self.path)
                if proxy.faults and "INSERT" in self.path:
                    status, text = proxy.faults.pop(0)
                else:
                    status, text = self.pass_on(body)
                self.send_response(status)
                self.send_header("Content-Length", len(text))
                self.end_headers()
                self.wfile.write(text)

            def pass_on(self, body):
                headers = {"Authorization": self.headers["Authorization"]}
                request = urllib.request.Request(fleet.url + self.path, body, headers)
                try:
                    return 200, OPENER.open(request).read()
                except urllib.error.HTTPError as error:
                    return error.code, error.read()

            def log_message(self, *arguments):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()
