# SPDX-License-Identifier: Apache-2.0
"""OpenMP and MPI, whose waits spin; and frameworks of unknown versions."""

import pytest
from harness import PROGRAMS, ROOT, functions, need, wait_until
from jobs import SOURCES, assert_split_adds_up, installed

pytestmark = pytest.mark.tools


@pytest.mark.parametrize("policy", ["passive", "active"])
def test_the_late_thread_of_a_region_is_blamed(lab, policy):
    program = PROGRAMS / "openmp"
    assert (
        lab.run(program, OMP_WAIT_POLICY=policy).stdout
        == lab.run(program, traced=False).stdout
    )
    dump = lab.dump()
    counts = [
        len(dump.named(name))
        for name in ("GOMP_parallel", "GOMP_parallel_loop", "GOMP_barrier", "omp task")
    ]
    assert counts == [5, 1, 15, 17]
    assert sum(b["name"] == "omp task" for _, b in dump.wakeups) == 11
    assert functions(dump.named("omp task")[0])[0].startswith("main")
    assert_planted_is_blamed(lab)


def assert_planted_is_blamed(lab):
    asleep = {}
    for cause in lab.section("path")["causes"]:
        if cause["state"] == "sleep":
            asleep[functions(cause)[0]] = (
                asleep.get(functions(cause)[0], 0) + cause["ns"]
            )
    assert asleep["planted"] > 200e6 > 3 * asleep.get("decoy", 0)


def build_on_llvm(lab, compiler, source):
    libraries = installed("mpich") / "lib"
    words = (
        "-g",
        "-O1",
        "-fno-optimize-sibling-calls",
        "-D_GNU_SOURCE",
        "-fopenmp",
        "-I",
        ROOT,
        "-c",
        source,
        "-o",
        "job.o",
    )
    lab.run(need(compiler), *words, traced=False)
    lab.run(
        "gcc",
        "job.o",
        libraries / "libomp.so",
        f"-Wl,-rpath,{libraries}",
        "-o",
        "job",
        traced=False,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "region", "barrier"),
    [
        ("clang", "__kmpc_fork_call", "__kmpc_barrier"),
        ("gcc", "GOMP_parallel", "GOMP_barrier"),
    ],
)
def test_so_it_is_with_llvms_library(lab, compiler, region, barrier):
    build_on_llvm(lab, compiler, ROOT / "tests/programs/openmp.c")
    assert lab.run("./job").stdout == lab.run("./job", traced=False).stdout
    dump = lab.dump()
    assert len(dump.named(region, "GOMP_parallel_loop")) == 6
    assert (
        len(dump.named("omp task")) == 17
        and len(dump.named("GOMP_barrier", "__kmpc_barrier")) == 15
    )
    assert dump.named(barrier) and not lab.report().lack("unhooked")
    assert_planted_is_blamed(lab)


@pytest.mark.slow
@pytest.mark.parametrize("count", [0, 3, 4, 5, 40])
def test_llvms_regions_keep_all_their_variables(lab, count):
    names = [f"v{i}" for i in range(count)]
    (lab.folder / "job.c").write_text(f"""
        #include <stdio.h>
        int main(void) {{
            {"".join(f"long {name} = {i};" for i, name in enumerate(names))}
            #pragma omp parallel num_threads(2)
            printf("%ld\\n", 0L {"".join(f"+ {i} * {name}" for i, name in enumerate(names))});
        }}
    """)
    build_on_llvm(lab, "clang", "job.c")
    assert lab.run("./job").stdout == f"{sum(i * i for i in range(count))}\n" * 2
    assert len(lab.dump().named("omp task")) == 2


@pytest.mark.slow
def test_large_count_calls_are_recorded_as_the_plain_ones(lab):
    mpich = installed("mpich")
    (lab.folder / "job.c").write_text("""
        #include <mpi.h>
        #include <unistd.h>
        int main(void) {
            int rank, sum, other;
            MPI_Init(0, 0);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Sendrecv_c(&rank, 1, MPI_INT, !rank, 7, &other, 1, MPI_INT, !rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            for (int i = 0; i < 11; i++) {
                usleep(50000 * rank);
                MPI_Allreduce_c(&other, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            }
            return MPI_Finalize() || sum != 1 || other == rank;
        }
    """)
    libraries = mpich / "lib"
    flags = (
        f"-I{mpich}/include",
        libraries / "libmpi.so",
        f"-Wl,-rpath,{libraries}",
        "-Wl,--allow-shlib-undefined",
    )
    lab.run("gcc", "-g", "job.c", *flags, "-o", "job", traced=False)
    job = f"{need('ip')} link set lo up && exec {mpich}/bin/mpiexec -hosts 127.0.0.1 -n 2 ./job"
    lab.run(need("unshare"), "-rnpf", "--mount-proc", "--kill-child", "sh", "-c", job)
    counts = lab.report().counts
    assert (counts["MPI_Sendrecv"], counts["MPI_Allreduce"]) == (2, 22)
    assert "The others waited for rank 1" in lab.report()["findings"][0]["text"]


def start_mpi(lab, fault):
    (lab.folder / "job.c").write_text("""
        #include <mpi.h>
        #include <stdlib.h>
        #include <unistd.h>
        __attribute__((noinline)) void planted(int us) { usleep(us); }
        int main(int argc, char **argv) {
            int rank, sum, token = 0;
            MPI_Comm pair;
            MPI_Init(&argc, &argv);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
            for (int i = 0; i < 11; i++) {
                MPI_Sendrecv(&rank, 1, MPI_INT, rank % 2 ^ 1, 7, &token, 1, MPI_INT, rank % 2 ^ 1, 7, pair, MPI_STATUS_IGNORE);
                if (rank == 2) planted(i == 5 ? atoi(argv[1]) : 100000);
                MPI_Allreduce(&token, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
                if (sum != 6) return 1;
            }
            return MPI_Finalize();
        }
    """)
    lab.run(need("mpicc"), "-g", "job.c", "-o", "job", traced=False)
    # Open MPI listens on every address. Its ranks meet in shared memory, which no other hook sees.
    job = (
        f"{need('ip')} link set lo up && exec {need('mpirun')} --allow-run-as-root --oversubscribe -n 4 "
        f"--mca btl self,vader --mca btl_vader_backing_directory {lab.folder} --mca oob_tcp_if_include lo --mca pml ob1 ./job {fault}"
    )
    # The ranks leave the process group, so they get a pid namespace that ends with it.
    return lab.start(
        need("unshare"),
        "-rnpf",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-c",
        job,
        TMPDIR=lab.folder,
    )


@pytest.mark.slow
def test_a_late_mpi_rank_is_named(lab):
    lab.finish(start_mpi(lab, 100_000))
    steps = lab.section("steps")
    assert_split_adds_up(steps, 10)
    (straggler,) = steps["stragglers"]
    assert (straggler["rank"], functions(straggler)[0]) == (2, "planted") and straggler[
        "late_steps"
    ] == 10
    assert (
        lab.report().counts["MPI_Allreduce"]
        == lab.report().counts["MPI_Sendrecv"]
        == 44
    )
    assert functions(steps["slowest_path"]["causes"][0])[0] == "planted"


@pytest.mark.slow
def test_the_mpi_rank_that_never_came_is_named(lab):
    start_mpi(lab, 600_000_000)
    wait_until(
        lambda: lab.files()
        and lab.report().counts["usleep"] >= 6
        and lab.report().counts["MPI_Allreduce"] == 23,
        "the hang",
    )
    (collective,) = lab.section("stuck")["collectives"]
    (missing,) = collective["missing"]
    assert (collective["name"], missing["rank"], functions(missing)[0]) == (
        "MPI_Allreduce",
        2,
        "planted",
    )
    culprit = lab.section("stuck")["culprits"][0]
    assert culprit["pid"] == missing["pid"] and culprit["waiters"] >= 3


@pytest.mark.parametrize(
    "names, reason", [("-DOTHER_NAMES", "lacks"), ("-DKNOWN_NAMES", "lays its")]
)
@pytest.mark.parametrize(
    "file, subject",
    [("libtorch_cpu.so", "PyTorch"), ("libtensorflow_framework.so.2", "TensorFlow")],
)
def test_an_unknown_version_runs_on_and_the_report_says_why(
    lab, file, subject, names, reason
):
    lab.run(
        "gcc",
        "-shared",
        "-fPIC",
        names,
        SOURCES / "strangers.c",
        "-o",
        file,
        traced=False,
    )
    lab.python(
        f"import ctypes; library = ctypes.CDLL('./{file}'); import _json, _bz2; assert library.run()"
    )
    assert f"leaves out {subject}'s ops: this version {reason}" in lab.report().lack(
        "unhooked"
    )
    assert "has no steps" in lab.tool("report", "steps", lab.trace).stdout
    assert lab.section("steps")["steps"] == lab.section("steps")["stragglers"] == []
