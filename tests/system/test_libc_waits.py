# SPDX-License-Identifier: Apache-2.0
"""Waits inside libc, which reach the kernel past the ordinary hooks."""

import re

import pytest
from faults import assert_blames
from harness import ROOT, functions, need, need_user_namespaces

HEADERS = """
    #include <fcntl.h>
    #include <liburing.h>
    #include <mqueue.h>
    #include <netdb.h>
    #include <sys/msg.h>
    #include <sys/sem.h>
    #include <sys/stat.h>
    #include <threads.h>
    HELPER void planted(void) { usleep(500000); }
    static struct { long type; char text[8]; } message = { 1, "" };
"""

# What the parent sets up, what its child does after a sleep, and how the parent waits for that.
HAND_OFFS = {
    "fgets": (
        "int ends[2]; CHECK(!pipe(ends))",
        'fputs("x\\n", fdopen(ends[1], "w"))',
        'fgets(message.text, 8, fdopen(ends[0], "r"))',
    ),
    "fifo": ('mkfifo("fifo", 0600)', 'open("fifo", O_WRONLY)', 'fopen("fifo", "r")'),
    "semop": (
        "int id = semget(IPC_PRIVATE, 1, 0600)",
        "semop(id, &(struct sembuf){ 0, 1, 0 }, 1)",
        "semtimedop(id, &(struct sembuf){ 0, -1, 0 }, 1, NULL); semctl(id, 0, IPC_RMID)",
    ),
    "msgrcv": (
        "int id = msgget(IPC_PRIVATE, 0600)",
        "msgsnd(id, &message, 8, 0)",
        "msgrcv(id, &message, 8, 0, 0); msgctl(id, IPC_RMID, NULL)",
    ),
    "mq_receive": (
        'char name[32], room[8192]; sprintf(name, "/eeg-%d", getpid());'
        "mqd_t queue = mq_open(name, O_RDWR | O_CREAT, 0600, NULL); mq_unlink(name)",
        'mq_send(queue, "x", 1, 0)',
        "mq_receive(queue, room, sizeof(room), NULL)",
    ),
    "mq_timedreceive": (
        'char name[32], room[8192]; sprintf(name, "/eeg-%d", getpid()); struct timespec far = { time(0) + 60 };'
        "mqd_t queue = mq_open(name, O_RDWR | O_CREAT, 0600, NULL); mq_unlink(name)",
        'mq_timedsend(queue, "x", 1, 0, &far)',
        "mq_timedreceive(queue, room, sizeof(room), NULL, &far)",
    ),
}


@pytest.mark.parametrize("name", HAND_OFFS)
def test_a_wait_leads_to_the_process_that_ended_it(lab, name):
    make, give, take = HAND_OFFS[name]
    source = f"int main(void) {{ {make}; if (!fork()) {{ planted(); {give}; exit(0); }} {take}; }}"
    job = lab.start(lab.compile(HEADERS + source, "-w"))
    lab.finish(job)
    assert assert_blames(lab, "planted", "sleep")["pid"] != job.pid


def test_the_bytes_of_stdio_and_iostreams_are_matched(lab):
    (lab.folder / "count.cpp").write_text(
        "#include <iostream>\nint main() { long n, sum = 0; while (std::cin >> n) sum += n; std::cout << sum; }"
    )
    lab.run("g++", "count.cpp", "-o", "count", traced=False)
    assert lab.run("sh", "-c", "seq 100000 | ./count | cat >out").stdout == ""
    dump = lab.dump()
    sent = {send["id"]: send["bytes"] for send, _ in dump.links}
    assert sum(sent.values()) == 588895 + len("5000050000")


def test_popen_leads_to_its_command(lab):
    job = lab.compile("""
        int main(void) {
            char line[9];
            FILE *out = popen("sleep 0.5; echo x", "r");
            return !fgets(line, 9, out) || pclose(out);
        }
    """)
    lab.run(job)
    text = lab.report()["findings"][0]["text"]
    assert re.search(r"on sleep \(pid.* main \(job.c:\d\) was waiting for it", text)


def test_a_descriptor_that_libc_closed_is_not_taken_for_its_file(lab):
    lab.python("""
        import os, pwd, socket
        pwd.getpwnam("root")
        os.write(os.dup(1), b"")
    """)
    assert lab.dump().named("write")[-1]["channel"] == "pipe"


@pytest.mark.parametrize(
    ("kind", "lock", "unlock", "wait"),
    [
        ("stdio", "flockfile(stdout)", "funlockfile(stdout)", 'puts("x")'),
        ("c11", "mtx_lock(&mutex)", "mtx_unlock(&mutex)", "mtx_lock(&mutex)"),
    ],
)
def test_a_lock_inside_libc_names_its_holder(lab, kind, lock, unlock, wait):
    source = f"""
        static mtx_t mutex;
        static volatile int is_held;
        static int hold(void *unused) {{ {lock}; is_held = 1; planted(); {unlock}; pause(); }}
        HELPER void need_it(void) {{ {wait}; }}
        int main(void) {{
            thrd_t thread;
            thrd_create(&thread, hold, NULL);
            while (!is_held) sched_yield();
            need_it();
        }}
    """
    lab.run(lab.compile(HEADERS + source, "-w"))
    assert_blames(lab, "planted", "sleep")
    found = lab.section("locks")["locks"][0]
    assert "need_it" in functions(found["waiters"][0]), kind


@pytest.mark.parametrize("how", ["library", "syscall"])
def test_a_wait_for_io_uring(lab, how):
    wait = {
        "library": "io_uring_submit_and_wait(&ring, 1)",
        "syscall": "io_uring_submit(&ring); syscall(426, ring.ring_fd, 0, 1, IORING_ENTER_GETEVENTS, 0, 0)",
    }[how]
    source = f"""
        static struct io_uring ring;
        HELPER void complete(void) {{ {wait}; }}
        int main(void) {{
            struct __kernel_timespec length = {{ 0, 500000000 }};
            if (io_uring_queue_init(4, &ring, 0)) return puts("forbidden") < 0;
            io_uring_prep_timeout(io_uring_get_sqe(&ring), &length, 0, 0);
            complete();
        }}
    """
    if lab.run(lab.compile(HEADERS + source, "-luring")).stdout:
        pytest.skip("this system forbids io_uring")
    assert (
        "I/O that it gave to io_uring, in complete"
        in lab.report()["findings"][0]["text"]
    )


def test_each_look_up_waits_for_its_name_server(lab):
    source = """
        HELPER void find(void) {
            struct sockaddr_in to = { AF_INET, 0, { 0x0a0200c0 } };
            struct hostent entry, *found;
            struct addrinfo *all;
            char room[999];
            int error;
            switch (fork() ? fork() ? fork() ? 0 : 1 : fork() ? 2 : 3 : fork() ? fork() ? 4 : 5 : fork() ? 6 : 7) {
            case 0: getaddrinfo("a.test.", NULL, NULL, &all); break;
            case 1: getnameinfo((void *)&to, sizeof(to), room, 99, NULL, 0, 0); break;
            case 2: gethostbyname("a.test."); break;
            case 3: gethostbyname2("a.test.", AF_INET); break;
            case 4: gethostbyaddr(&to.sin_addr, 4, AF_INET); break;
            case 5: gethostbyname_r("a.test.", &entry, room, 999, &found, &error); break;
            case 6: gethostbyname2_r("a.test.", AF_INET, &entry, room, 999, &found, &error); break;
            case 7: gethostbyaddr_r(&to.sin_addr, 4, AF_INET, &entry, room, 999, &found, &error);
            }
        }
        int main(void) {
            struct sockaddr_in deaf = { AF_INET, htons(53), { htonl(INADDR_LOOPBACK) } };
            CHECK(!bind(socket(AF_INET, SOCK_DGRAM, 0), (void *)&deaf, sizeof(deaf)));
            find();
            while (wait(NULL) > 0);
        }
    """
    job = lab.compile(HEADERS + source)
    (lab.folder / "resolv").write_text(
        "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n"
    )
    (lab.folder / "switch").write_text("hosts: dns\n")
    script = (
        f"{need('ip')} link set lo up && mount --bind resolv /etc/resolv.conf && "
        f"mount --bind switch /etc/nsswitch.conf && LD_PRELOAD={lab.library} {job}"
    )
    lab.run(
        need_user_namespaces(),
        "-rmn",
        "sh",
        "-c",
        script,
        traced=False,
        EEG_DIR=lab.trace,
    )
    rows = re.findall(
        r"(\w+), LOOKUP", (ROOT / "format/calls/blocking.def").read_text()
    )
    assert {e["name"] for e in lab.dump().named(*rows) if e["dur"] > 0.9e9} == set(rows)
    assert "name look-up, as by DNS, in find" in lab.report()["findings"][0]["text"]


DISK_CALLS = {
    "msync": "msync(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0), 1, MS_SYNC)",
    "syncfs": "syncfs(fd)",
    "fallocate": "fallocate(fd, 0, 0, 1)",
    "posix_fallocate": "posix_fallocate(fd, 0, 1)",
    "ftruncate": "ftruncate(fd, 1)",
    "rename": 'rename("a", "b")',
    "unlink": 'unlink("b")',
}


def test_calls_on_a_slow_disk_are_kept_and_quick_ones_are_not(lab):
    """A library behind ours stands in for the disk."""
    slow = "".join(
        f"int {name}(void) {{ return syscall(35, (long[]){{ 0, 30000000 }}, 0); }}\n"
        for name in DISK_CALLS
    )
    (lab.folder / "slow.c").write_text("long syscall(long, ...);\n" + slow)
    lab.run("gcc", "-w", "-shared", "-fPIC", "slow.c", "-o", "slow.so", traced=False)
    calls = "; ".join(DISK_CALLS.values())
    quick = 'for (int i = 0; i < 1000; i++) close(open("/dev/null", 0))'
    job = lab.compile(
        HEADERS + f'int main(void) {{ int fd = creat("a", 0600); {calls}; {quick}; }}',
        "-w",
    )
    lab.run(job, LD_PRELOAD=f"{lab.library}:{lab.folder}/slow.so")
    counts = lab.report().counts
    assert all(counts[name] == 1 for name in DISK_CALLS) and counts["open"] < 100
    assert lab.section("path")["states"]["disk"] > 0.2e9
