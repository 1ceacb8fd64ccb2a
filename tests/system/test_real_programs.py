# SPDX-License-Identifier: Apache-2.0
"""Programs that we did not write behave the same, and leave a useful trace."""

import os
import pwd
import re
import signal
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest
from faults import assert_blames
from harness import (
    NOBODY,
    PYTHON,
    ROOT,
    free_port,
    functions,
    lacking,
    need,
    need_root,
    wait_for_port,
    wait_until,
)

pytestmark = pytest.mark.slow


def same_traced(lab, *command, preload="{}", **settings):
    extra = preload.replace("{}", "").strip(":")
    plain = lab.run(*command, traced=False, LD_PRELOAD=extra, **settings)
    traced = lab.run(*command, LD_PRELOAD=preload.format(lab.library), **settings)
    assert (traced.stdout, traced.stderr) == (plain.stdout, plain.stderr)
    return sound_report(lab)


def sound_report(lab):
    report = lab.report()
    assert report["lost_events"] == 0
    for kind in "input", "early_messages", "untraced_children", "stopped":
        assert report.lack(kind) == ""
    return report


def waited_in(report):
    return " ".join(name for stack in report["stacks"] for name in functions(stack))


def write(lab, name, text):
    (lab.folder / name).write_text(textwrap.dedent(text))
    return lab.folder / name


def test_nginx_with_workers_of_another_user_and_a_reload(lab):
    need_root()
    port = free_port()
    write(lab, "page", "hello")
    paths = "".join(
        f"{kind}_temp_path {kind};"
        for kind in "client_body proxy fastcgi uwsgi scgi".split()
    )
    write(
        lab,
        "nginx.conf",
        f"""
        daemon off; user nobody nogroup; worker_processes 2; pid nginx.pid; error_log error.log notice;
        events {{}}
        http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port}; root {lab.folder}; }} }}
    """,
    )
    master = lab.start(
        need("nginx"), "-p", lab.folder, "-e", "error.log", "-c", "nginx.conf"
    )
    wait_for_port(port)
    fetch = f"""
        import urllib.request
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({{}}))
        for _ in range(50):
            assert direct.open("http://127.0.0.1:{port}/page").read() == b"hello"
    """
    lab.python(fetch, EEG_HOST="client")
    master.send_signal(signal.SIGHUP)
    wait_until(
        lambda: (lab.folder / "error.log").read_text().count("exited with code 0") == 2,
        "the reload",
    )
    lab.python(fetch, EEG_HOST="client")
    master.send_signal(signal.SIGQUIT)
    lab.finish(master)
    report = sound_report(lab)
    assert len(report.processes("nginx")) == 5 and "ngx_spawn_process" in waited_in(
        report
    )
    assert len([s for s, _ in lab.dump().links if s["host"] == "client"]) == 100
    assert {
        (file.stat().st_uid, file.stat().st_mode & 0o777) for file in lab.files()
    } == {(0, 0o600), (0, 0o620)}  # The group's bits show a worker's write-only ACL.


def start_postgresql(lab):
    need_root()
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin")) or lacking("postgresql")
    binaries, user = folders[-1], pwd.getpwnam("postgres").pw_uid
    lab.share_library()
    os.chown(lab.folder, user, -1)
    lab.run(
        binaries / "initdb", "-D", "data", "-A", "trust", "-N", user=user, traced=False
    )
    server = lab.start(
        binaries / "postgres", "-D", "data", "-k", lab.folder, "-h", "", user=user
    )
    where = "-h", lab.folder, "-U", "postgres"
    wait_until(
        lambda: not lab.run(
            binaries / "pg_isready", *where, traced=False, status=None
        ).returncode,
        "postgres",
    )
    return server, binaries, where, user


def test_a_postgresql_client_that_waits_on_anothers_lock(lab):
    server, binaries, where, user = start_postgresql(lab)
    psql = binaries / "psql", *where, "-At", "-c"
    lab.run(*psql, "create table t (n int)", traced=False)
    holder = lab.start(*psql, "begin; lock t; select pg_sleep(2); commit", user=user)
    held = "select count(*) from pg_locks where relation = 't'::regclass"
    wait_until(lambda: lab.run(*psql, held, traced=False).stdout != "0\n", "the lock")
    waiter = lab.start(*psql, "select * from t", user=user)
    lab.finish(waiter)
    lab.finish(holder)
    server.send_signal(signal.SIGINT)
    lab.finish(server)
    assert_blames(lab, "pg_sleep", "sleep", options=("--pid", waiter.pid))
    assert_blames(lab, "pg_sleep", "sleep")


def test_postgresql_under_pgbench(lab):
    server, binaries, where, user = start_postgresql(lab)
    lab.run(binaries / "pgbench", *where, "-i", "postgres", traced=False)
    result = lab.run(
        binaries / "pgbench", *where, "-c", 4, "-j", 2, "-t", 100, "postgres", user=user
    )
    assert "processed: 400/400" in result.stdout
    server.send_signal(signal.SIGINT)
    lab.finish(server)
    report = sound_report(lab)
    assert report["messages"] >= 400 * 7 * 2 and report.counts["fdatasync"] > 0
    assert "XLogFlush" in waited_in(report) and report["runs"] == 1


def test_memcached_dropping_root(lab):
    need_root()
    port = free_port()
    server = lab.start(
        need("memcached"),
        "-u",
        pwd.getpwuid(NOBODY).pw_name,
        "-l",
        "127.0.0.1",
        "-p",
        port,
        "-t",
        3,
    )
    wait_for_port(port)
    lab.python(f"""
        import socket
        for client in range(5):
            with socket.create_connection(("127.0.0.1", {port})) as link:
                for i in range(200):
                    link.send(b"set k%d 0 0 2\\r\\nhi\\r\\n" % i)
                    assert link.recv(100) == b"STORED\\r\\n"
    """)
    server.terminate()
    lab.finish(server)
    report = sound_report(lab)
    assert (
        report["messages"] >= 2000 and report.processes("memcached")[0]["threads"] > 3
    )


POOLS = """
    import concurrent.futures, multiprocessing
    if __name__ == "__main__":
        with concurrent.futures.ThreadPoolExecutor(4) as threads:
            print(sum(threads.map(abs, range(2000))))
        for method in "fork", "spawn", "forkserver":
            pool = multiprocessing.get_context(method).Pool(2)
            print(sum(pool.map(abs, range(2000), 50)))
            pool.close()
            pool.join()
"""


@pytest.mark.parametrize(
    "preload",
    [
        "{}",
        "{}:libjemalloc.so.2",
        "libjemalloc.so.2:{}",
        "{}:libtcmalloc.so.4",
        "libtcmalloc.so.4:{}",
    ],
)
def test_python_with_threads_and_multiprocessing_under_each_allocator(lab, preload):
    for library in re.findall(r"lib[\w.]+", preload):
        if lab.run("true", traced=False, LD_PRELOAD=library).stderr:
            lacking(library)
    report = same_traced(lab, PYTHON, write(lab, "pools.py", POOLS), preload=preload)
    assert len(report["processes"]) >= 7 and report["messages"] > 100
    assert "wait wait get map <module>" in waited_in(report)


def test_a_jvm(lab):
    source = write(
        lab,
        "Main.java",
        """
        import java.util.concurrent.*;
        public class Main {
            public static void main(String[] arguments) throws Exception {
                ExecutorService pool = Executors.newFixedThreadPool(4);
                long sum = 0;
                for (int i = 0; i < 20000; i++) { final long n = i; sum += pool.submit(() -> n * n).get(); }
                System.gc();
                System.out.println(sum + " " + new ProcessBuilder("true").start().waitFor());
                pool.shutdown();
            }
        }
    """,
    )
    report = same_traced(lab, need("java"), source)
    assert report.counts["pthread_cond_wait"] > 1000 and "libjvm" in str(
        report["stacks"]
    )


def test_node(lab):
    source = write(
        lab,
        "main.js",
        """
        const http = require("http"), fs = require("fs");
        const server = http.createServer((_, reply) => fs.readFile(__filename, (_, text) => reply.end(text)));
        server.listen(0, "127.0.0.1", async () => {
            let bytes = 0;
            for (let i = 0; i < 50; i++)
                await new Promise(done => http.get({ host: "127.0.0.1", port: server.address().port, agent: false },
                    reply => reply.on("data", part => bytes += part.length).on("end", done)));
            console.log(bytes, require("child_process").execSync("echo child").toString());
            server.close();
        });
    """,
    )
    report = same_traced(lab, need("node"), source)
    assert report["messages"] >= 100 and "uv_run" in waited_in(report)


def test_a_rust_program(lab):
    source = write(
        lab,
        "relay.rs",
        """
        use std::{sync::mpsc, thread, time::Duration};
        #[inline(never)]
        fn collect(results: mpsc::Receiver<u32>) -> u32 { results.iter().sum::<u32>() + 1 }
        fn main() {
            let (sender, results) = mpsc::channel();
            thread::spawn(move || for i in 0..20 { thread::sleep(Duration::from_millis(2)); sender.send(i).unwrap(); });
            println!("{}", collect(results));
            std::panic::set_hook(Box::new(|_| {}));
            println!("{}", thread::spawn(|| panic!()).join().is_err());
        }
    """,
    )
    lab.run(need("rustc"), "-O", source, traced=False)
    report = same_traced(lab, lab.folder / "relay")
    assert report.counts["futex"] > 0 and "relay::collect" in waited_in(report)


def test_an_open_mpi_job(lab):
    source = write(
        lab,
        "sum.c",
        """
        #include <mpi.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
            int rank, sum = 0;
            MPI_Init(&argc, &argv);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            for (int i = 0; i < 50; i++) MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            if (!rank) printf("%d\\n", sum);
            return MPI_Finalize();
        }
    """,
    )
    lab.run(need("mpicc"), source, "-o", "sum", traced=False)
    # Open MPI listens on every address, so it gets a network to itself.
    job = (
        f"{need('ip')} link set lo up && exec {need('mpirun')} --allow-run-as-root --oversubscribe -n 3 "
        "--mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca pml ob1 ./sum"
    )
    report = same_traced(
        lab, need("unshare"), "-rn", "sh", "-c", job, TMPDIR=lab.folder
    )
    assert sorted(p["tags"]["rank"] for p in report.processes("sum")) == ["0", "1", "2"]
    assert report["messages"] >= 200 and "Allreduce" in waited_in(report)


def test_make_with_parallel_jobs(lab):
    def build(folder, **settings):
        out = lab.folder / folder
        lab.run(
            "make",
            "-s",
            "-j4",
            "-C",
            ROOT,
            f"B={out}",
            "CFLAGS=-O0",
            f"{out}/libeegpre.so",
            **settings,
        )
        return (out / "libeegpre.so").read_bytes()

    assert build("traced") == build("plain", traced=False)
    report = sound_report(lab)
    assert len(report.processes("cc1")) > 30 and report["runs"] == 1


@pytest.mark.parametrize("suite", ["threading", "socket", "subprocess", "signal", "os"])
def test_cpythons_own_tests_give_the_same_results(lab, suite):
    if lab.run(
        PYTHON, "-c", "import test.test_os", traced=False, status=None
    ).returncode:
        lacking("libpython3-testsuite")
    lab.share_library()
    lab.trace.mkdir(0o777)
    lab.trace.chmod(0o1777)
    # Its socket tests may name any address, so they get a network to themselves.
    # VSOCK is left out, since no namespace confines it.
    isolated = need("unshare"), "-n" if os.geteuid() == 0 else "-rn"
    # One of them never ends if SIGINT is ignored, as it is in a background job.
    script = f"{need('ip')} link set lo up && exec env --default-signal=INT {PYTHON} -m test -W --ignore '*VSOCK*' --junit-xml $0.xml test_{suite}"
    runs = {
        label: lab.start(
            *isolated,
            "sh",
            "-c",
            script,
            lab.folder / label,
            traced=label == "traced",
            TMPDIR=lab.folder,
        )
        for label in ("plain", "traced")
    }
    results = {}
    for label, process in runs.items():
        lab.finish(process, status=None, limit=400)
        cases = ElementTree.parse(lab.folder / f"{label}.xml").iter("testcase")
        results[label] = {
            case.get("name"): [
                part.tag for part in case if not part.tag.startswith("system")
            ]
            for case in cases
        }
    assert results["traced"] == results["plain"] and len(results["plain"]) > 40
    assert sum(lab.report().counts.values()) > 10_000


def test_a_finding_says_that_it_cannot_see_into_go(lab):
    (lab.folder / "job.go").write_text(
        """package main
        import "C"
        import "time"
        func main() { time.Sleep(300 * time.Millisecond) }"""
    )
    cache = lab.folder / "cache"
    lab.run(need("go"), "build", "job.go", traced=False, GOCACHE=cache, GOPATH=cache)
    lab.run("sh", "-c", "./job; true")
    finding = lab.report()["findings"][0]
    assert (finding["function"], finding["state"]) == ("", "unknown")
    assert "cannot tell why. It is a Go program" in finding["text"]


def test_a_finding_says_that_it_cannot_name_javascript(lab):
    lab.run(
        need("node"),
        "-e",
        "for (const end = Date.now() + 500; Date.now() < end;);",
        EEG_DISABLE="node",
    )
    text = lab.report()["findings"][0]["text"]
    assert text.endswith("cannot name JavaScript's functions; try node --cpu-prof.")
