# SPDX-License-Identifier: Apache-2.0
"""The library beside the program's own libraries, sanitizers and interposers."""

import glob
import shutil
import time

import pytest
from harness import PROGRAMS, TOOLS, functions, lacking, need

LOOP = PROGRAMS / "loop"


def build(lab, name, source, *flags):
    (lab.folder / "source.c").write_text(source)
    lab.run("gcc", "-g", "source.c", "-o", name, "-pthread", *flags, traced=False)


@pytest.mark.parametrize(
    "soname",
    ["liblzma.so.5", "libunwind.so.8", "libunwind-x86_64.so.8"]
    + ["libcapstone.so.4", "libcapstone.so.5"],
)
def test_a_plugin_gets_its_own_copy_of_a_library(lab, soname):
    (lab.folder / "app").mkdir()
    shared = "-shared", "-fPIC"
    own = f"app/{soname}"
    build(lab, own, "int newer(void) { return 0; }", *shared, f"-Wl,-soname,{soname}")
    plugin = "int newer(void); int run(void) { return newer(); }"
    build(lab, "app/plugin.so", plugin, *shared, own, "-Wl,-rpath,$ORIGIN")
    main = """
        #include <dlfcn.h>
        #include <unistd.h>
        int load(void) { return usleep(1) || !dlopen("app/plugin.so", RTLD_NOW); }
        int main(void) { return load(); }
    """
    build(lab, "main", main, "-ldl")
    lab.run("./main", EEG_PROBE="load")
    dump = lab.dump()
    assert functions(dump.named("usleep")[0])[:2] == ["load", "main"]
    assert len(dump.named("load")) == 1


SANITIZED = """
    #include <pthread.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    #ifdef OPTIONS
    const char *__asan_default_options(void) { return "exitcode=42"; }
    #endif
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int count;
    static void *run(void *racy) {
        for (int i = 0; i < 200; i++) {
            if (!racy) pthread_mutex_lock(&lock);
            count++;
            if (!racy) pthread_mutex_unlock(&lock);
            usleep(1);
        }
        return 0;
    }
    int main(int argc, char **argv) {
        pthread_t threads[4];
        char *small = malloc(8);
        for (int i = 0; i < 4; i++) pthread_create(threads + i, 0, run, argv[1]);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        memcpy(small, argv[0], 4 + 5 * (argc > 1));
        free(small);
        return system("exit 0");
    }
"""


@pytest.mark.parametrize(
    "flags, status, finding",
    [
        ("-fsanitize=address", 1, "heap-buffer-overflow"),
        ("-fsanitize=address -DOPTIONS", 42, "heap-buffer-overflow"),
        ("-fsanitize=address -static-libasan", 1, "heap-buffer-overflow"),
        ("-fsanitize=thread", 66, "data race"),
    ],
)
def test_a_sanitizer_finds_the_programs_faults_and_no_others(
    lab, flags, status, finding
):
    build(lab, "sanitized", SANITIZED, *flags.split())
    # ThreadSanitizer cannot cope with the widest address randomisation.
    program = need("setarch"), "-R", "./sanitized"
    assert lab.run(*program).stderr == ""
    assert lab.report().counts["usleep"] == 800
    faulty = lab.start(*program, "fault")
    assert finding in faulty.communicate()[1] and faulty.returncode == status


def test_the_unwinder_takes_no_lock_through_an_interposer(lab):
    """A sample may have interrupted that, as with ThreadSanitizer."""
    source = """
        #include <stdlib.h>
        int pthread_mutex_trylock(void *lock) { abort(); }
        int pthread_mutex_unlock(void *lock) { abort(); }
        int main(void) { for (volatile int i = 0; i < 50000000; i++); }"""
    build(lab, "interposer", source, "-rdynamic")
    lab.run("./interposer")
    assert lab.dump().named("sample")


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("library", ["libfaketime.so.1", "libfaketimeMT.so.1"])
@pytest.mark.parametrize("fake", ["@2001-01-01 00:00:00 x100", "2001-01-01 00:00:00"])
def test_the_trace_has_its_true_length_under_libfaketime(lab, fake, library, first):
    found = glob.glob(f"/usr/lib/*/faketime/{library}") or lacking("libfaketime")
    source = """
        #include <stdio.h>
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int main(void) {
            write(1, "", 0);
            syscall(SYS_nanosleep, &(struct timespec){ 0, 200000000 }, 0);
            write(1, "", 0);
            return printf("%ld", time(0) / 31557600 + 1970) < 0;
        }
    """
    build(lab, "main", source)
    preload = [str(lab.library), found[0]][:: -1 if first else 1]
    began = time.monotonic_ns()
    result = lab.run("./main", LD_PRELOAD=":".join(preload), FAKETIME=fake)
    took = time.monotonic_ns() - began
    before, after = [e for e in lab.dump().named("write") if not e["bytes"]][-2:]
    assert result.stdout == "2001" and 200e6 <= after["ts"] - before["ts"] < took


def test_a_second_copy_of_the_library_stays_out_of_the_way(lab):
    copy = shutil.copy(lab.library, lab.folder)
    lab.run("sh", "-c", f"{LOOP} 2 10; true", LD_PRELOAD=f"{lab.library} {copy}")
    report, locks = lab.report(), lab.dump().named("pthread_mutex_lock")
    assert len(report["processes"]) == len(lab.files()) == 2
    assert [functions(lock)[0] for lock in locks] == ["spin"] * 20
    # They were tried first, and so are known not to have waited.
    assert {lock["dur"] for lock in locks} == {0} and report.lack("cut_stacks") == ""


def test_threads_add_few_mappings(lab):
    source = """
        import os, threading
        threading.stack_size(1 << 18)
        all_alive = threading.Barrier(1001)
        def run():
            os.write(1, b"")
            all_alive.wait()
            all_alive.wait()
        for _ in range(1000):
            threading.Thread(target=run).start()
        all_alive.wait()
        print(len(open("/proc/self/maps").readlines()))
        all_alive.wait()
    """
    untraced = int(lab.python(source, traced=False).stdout)
    assert int(lab.python(source).stdout) < untraced + 100


@pytest.mark.parametrize("tool", ["report", "dump", "merge", "top", "view", "record"])
def test_the_tools_do_not_trace_themselves(lab, tool):
    lab.run(TOOLS / f"eeg-{tool}", "--version")
    assert not lab.trace.exists()


def test_a_sanitizer_still_checks_memcpy(lab):
    source = """
        #include <string.h>
        int main(int argc, char **argv) {
            static char text[64];
            return !memcpy(text + argc, text, 32 + (size_t)argc);
        }
    """
    build(lab, "overlap", source, "-fsanitize=address")
    faulty = lab.start(need("setarch"), "-R", "./overlap")
    assert "memcpy-param-overlap" in faulty.communicate()[1]
