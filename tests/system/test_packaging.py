# SPDX-License-Identifier: Apache-2.0
"""Every way to get a copy gives one that does the main job, away from the checkout."""

import json
import os
import shutil

import pytest
from harness import BUILD, LIBRARY, PROGRAMS, ROOT, functions, lacking, need, need_root

# What is written to the system's folders ends with the namespace.
PRIVATE_SYSTEM = """
set -e
mkdir layers && mount -t tmpfs none layers
for top in usr etc var; do
    mkdir layers/$top layers/$top.work
    mount -t overlay none /$top \
        -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work
done
"""
MAIN_JOB = """
LD_PRELOAD=libeegpre.so ./contention
eeg-merge -q -o run.eeg eeg-trace
eeg-top --once eeg-trace >/dev/null
eeg-record -o recorded true
eeg-report locks --json run.eeg
"""


def make(lab, *words, folder=ROOT):
    build = [f"B={os.path.relpath(BUILD, ROOT)}"] if folder == ROOT else []
    return lab.run("make", "-C", folder, *build, *words, traced=False, limit=900).stdout


def check_system_install(lab, install, remove):
    need_root()
    shutil.copy(PROGRAMS / "contention", lab.folder)
    script = f"""{PRIVATE_SYSTEM}
        {{ {install}; }} >&2
        {MAIN_JOB}
        {{ {remove}; }} >&2
        find layers/usr -name '*eeg*' >left
    """
    result = lab.run(need("unshare"), "-m", "sh", "-c", script, traced=False)
    assert "ld.so" not in result.stderr and "warning" not in result.stderr
    locks = json.loads(result.stdout)["locks"]
    assert "give" in {frame["function"] for k in locks for frame in k["holder_stack"]}
    assert len(list((lab.folder / "recorded").glob("*.eeg"))) >= 2
    assert (lab.folder / "left").read_text() == ""


def check_demo(lab, folder):
    text = make(lab, "-j2", "CFLAGS=-O0", "demo", folder=folder)
    assert "prices_of" in text and "shop.py:14" in text


@pytest.mark.slow
def test_make_install(lab):
    command = f"make -s -C '{ROOT}' B='{os.path.relpath(BUILD, ROOT)}'"
    check_system_install(lab, f"{command} install", f"{command} uninstall")


@pytest.mark.slow
def test_make_deb(lab):
    need("dpkg-shlibdeps")
    make(lab, "deb")
    (package,) = BUILD.glob("eeg_*.deb")
    depends = lab.run("dpkg-deb", "-f", package, "Depends", traced=False).stdout
    assert all(name in depends for name in ("libunwind8", "libcapstone", "libdw1"))
    check_system_install(lab, f"dpkg -i '{package}'", "dpkg -P eeg")


@pytest.mark.slow
def test_make_dist(lab):
    make(lab, "dist")
    (archive,) = BUILD.glob("eeg-*.tar.gz")
    lab.run("tar", "xf", archive, traced=False)
    (folder,) = lab.folder.glob("eeg-*")
    assert not (folder / "build").exists() and (folder / ".clang-format").exists()
    check_demo(lab, folder)


@pytest.mark.slow
def test_a_clone(lab):
    if not (ROOT / ".git").exists():
        lacking("a git checkout")
    words = "-c", "safe.directory=*", "clone", f"file://{ROOT}", "a copy"
    lab.run(need("git"), *words, traced=False)
    check_demo(lab, lab.folder / "a copy")


def test_make_plans_the_same_before_a_compiler_is_installed(lab):
    plans = [
        make(lab, "-Bn", f"CC={compiler}", "all").replace(compiler, "")
        for compiler in (need("gcc"), "/missing/gcc")
    ]
    assert plans[0] == plans[1]


def test_a_prefix_of_ones_own(lab):
    make(lab, "install", f"DESTDIR={lab.folder}", "PREFIX=/my tools")
    prefix = (lab.folder / "my tools").rename(lab.folder / "moved")
    lab.run(prefix / "bin/eeg-record", "-o", lab.trace, "sleep", "0.01", traced=False)
    assert lab.report().counts["nanosleep"] == 1
    commands = {path.name for path in (prefix / "bin").iterdir()}
    assert {page.stem for page in (prefix / "share/man/man1").iterdir()} == commands
    completions = prefix / "share/bash-completion/completions"
    assert {path.name for path in completions.iterdir() if path.exists()} == commands


def test_the_library_needs_only_libc(lab):
    need_root()
    root = lab.folder / "root"
    needed = lab.run("ldd", PROGRAMS / "stacks", traced=False).stdout.split()
    for path in (word for word in needed if word.startswith("/")):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    (root / "proc").mkdir()
    for path in LIBRARY, PROGRAMS / "stacks":
        shutil.copy(path, root)
    enter = f"exec {need('unshare')} -R root --mount-proc"
    inside = "/lib64/ld-linux-x86-64.so.2 --preload /libeegpre.so /stacks 1"
    lab.run("sh", "-c", f"{enter} {inside}", traced=False)
    where = "--sysroot", root, root / "eeg-trace"
    locks = lab.dump(*where).named("pthread_mutex_lock")
    assert {tuple(functions(lock)) for lock in locks} == {("leaf",)}
    assert "libunwind" in lab.report(*where).lack("no_unwinder")


@pytest.mark.parametrize(
    "line, expected",
    [
        ("eeg-report st", "steps stuck"),
        ("eeg-report locks r", "run.eeg runs"),
        ("eeg-report --sys", "--sysroot"),
        ("eeg-report --sysroot r", "runs"),
        ("eeg-report --from ", ""),
        ("eeg-export -f p", "perfetto pprof"),
        ("eeg-export --format=c", "chrome csv"),
        ("eeg-merge -o r", "readme run.eeg runs"),
        ("eeg-query runs hot", "hottest-functions hottest-locks"),
        ("eeg-query --c", "--cacert --clickhouse --credentials --csv"),
        ("eeg-top --view p", "peers processes profile"),
        ("eeg-ctl ", "pause resume"),
        ("eeg-record -o runs redis-bench", "redis-benchmark"),
    ],
)
def test_completion(lab, line, expected):
    library = "/usr/share/bash-completion/bash_completion"
    if not os.path.exists(library):
        lacking("bash-completion")
    (lab.folder / "runs").mkdir()
    for name in "run.eeg", "readme":
        (lab.folder / name).touch()
    script = """
        . "$1"; . "$2"; compopt() { :; }
        COMP_LINE=$3 COMP_POINT=${#3}
        read -ra COMP_WORDS <<<"${3//=/ = }"
        [[ $3 == *' ' ]] && COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _eeg "${COMP_WORDS[0]}"; echo "${COMPREPLY[@]}"
    """
    ours = ROOT / "tools/packaging/completion.bash"
    path = f"{BUILD}:/usr/bin"
    result = lab.run(
        "bash", "-c", script, "-", library, ours, line, traced=False, PATH=path
    )
    assert sorted(set(result.stdout.split())) == expected.split()
