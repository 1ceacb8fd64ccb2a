# SPDX-License-Identifier: Apache-2.0
"""Functions keep their names, wherever their symbols are and whatever becomes of their files."""

import pytest
from harness import functions, need

LIBRARY = "HELPER void hidden(void) { usleep(300000); } void shown(void) { hidden(); usleep(1); }"
LOADS = {
    "deleted": 'void *library = dlopen("./lib.so", RTLD_NOW); unlink("lib.so")',
    "replaced": 'void *library = dlopen("./lib.so", RTLD_NOW); rename("job.c", "lib.so")',
    "memfd": """
        char path[32];
        int fd = memfd_create("lib", 0);
        sendfile(fd, open("lib.so", O_RDONLY), NULL, 1 << 24);
        sprintf(path, "/proc/self/fd/%d", fd);
        void *library = dlopen(path, RTLD_NOW)
    """,
}


@pytest.mark.parametrize("fate", LOADS)
def test_a_library_that_is_gone(lab, fate):
    lab.compile(LIBRARY, "-shared", "-fPIC", name="lib.so")
    source = f"""#include <fcntl.h>\n#include <sys/sendfile.h>
        int main(void) {{ {LOADS[fate]}; ((void (*)(void))dlsym(library, "shown"))(); }}"""
    lab.run(lab.compile(source))
    assert functions(lab.dump().named("usleep")[0])[:3] == ["hidden", "shown", "main"]
    assert lab.report()["findings"][0]["function"] == "hidden"


def test_a_program_that_was_built_again(lab):
    lab.run(lab.compile(LIBRARY + "int main(void) { shown(); }"))
    lab.compile("HELPER void other(void) { usleep(1); } int main(void) { other(); }")
    assert functions(lab.dump().named("usleep")[0])[:2] == ["hidden", "shown"]
    assert "no lines" in lab.report().lack("no_lines")


def test_a_sysroot_adds_lines_to_kept_names(lab):
    job = lab.compile(LIBRARY + "int main(void) { shown(); }")
    lab.run(job)
    copy = lab.folder / "root" / job.relative_to("/")
    copy.parent.mkdir(parents=True)
    job.rename(copy)
    lab.tool("merge", "-o", "run.eeg", lab.trace)
    frame = lab.dump("--sysroot=root", "run.eeg").named("usleep")[0]["stack"][0]
    assert (frame["function"], frame["line"]) == ("hidden", 2)


def test_split_dwarf_has_inlined_functions_and_lines(lab):
    source = """
        static inline __attribute__((always_inline)) void nap(void) { usleep(1); }
        int main(void) { nap(); }
    """
    lab.run(lab.compile(source, "-gsplit-dwarf"))
    stack = lab.dump().named("usleep")[0]["stack"]
    assert [(f["function"], f["line"]) for f in stack[:2]] == [("nap", 3), ("main", 4)]


def test_a_library_of_the_system_is_not_the_users_code(lab):
    source = """
        int compress(char *, long *, const char *, long);
        HELPER void pack(void) {
            static char in[1 << 23], out[1 << 24];
            for (long i = 0, size = sizeof(out); i <= sizeof(in); i++)
                i < sizeof(in) ? in[i] = i * i >> 13 : compress(out, &size, in, sizeof(in));
        }
        int main(void) { pack(); }
    """
    lab.run(lab.compile(source, "-lz"))
    assert any("deflate" in functions(e) for e in lab.dump().named("sample"))
    assert lab.report()["findings"][0]["function"] == "pack"


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [["-g"], ["-Csymbol-mangling-version=v0"], ["-g", "-Csymbol-mangling-version=v0"]],
)
def test_rust_is_demangled_and_its_library_skipped(lab, flags):
    (lab.folder / "job.rs").write_text("""
        #[inline(never)]
        fn flush_all() { std::thread::sleep(std::time::Duration::from_millis(300)); println!() }
        fn main() { std::thread::scope(|scope| { scope.spawn(flush_all); }) }
    """)
    lab.run(need("rustc"), "-O", *flags, "job.rs", traced=False)
    lab.run("./job")
    assert lab.report()["findings"][0]["function"] == "job::flush_all"


def test_a_function_that_is_inlined_into_a_lambda_keeps_its_name(lab):
    (lab.folder / "job.cpp").write_text(
        """#include <functional>
        #include <unistd.h>
        static inline __attribute__((always_inline)) void charge() { usleep(100000); }
        int main() { std::function<void()> task = [] { charge(); }; task(); }"""
    )
    lab.run("g++", "-g", "job.cpp", "-o", "job", traced=False)
    lab.run("./job")
    assert lab.report()["findings"][0]["function"].startswith("charge")
