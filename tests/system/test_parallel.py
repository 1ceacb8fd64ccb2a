# SPDX-License-Identifier: Apache-2.0
"""OpenMP and MPI, whose waits spin; and frameworks of unknown versions."""

import pytest
from harness import PROGRAMS, functions, need, wait_until
from jobs import SOURCES, assert_split_adds_up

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
    asleep = {}
    for cause in lab.section("path")["causes"]:
        if cause["state"] == "sleep":
            asleep[functions(cause)[0]] = (
                asleep.get(functions(cause)[0], 0) + cause["ns"]
            )
    assert asleep["planted"] > 200e6 > 3 * asleep.get("decoy", 0)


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
