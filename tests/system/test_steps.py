# SPDX-License-Identifier: Apache-2.0
"""Steps, and the findings about them, on described traces."""

import pytest
from described import Described

pytestmark = pytest.mark.tools

OPTIMIZER = "range Optimizer.step#SGD.step in train"
FORWARD = "op aten::mm in forward/_call_impl/train"


class Rank:
    """Writes a thread's lines, one after another."""

    def __init__(self, name="job"):
        self.name, self.now, self.lines = name, 0, []
        self.do(100, "sample in set_up")

    def do(self, ms, what):
        self.lines.append(f"{self.name} {self.now}-{self.now + ms} {what}")
        self.now += ms

    def step(self, ms=8):
        self.do(ms, FORWARD)
        self.do(2, OPTIMIZER)


def write(lab, *ranks):
    lines = [
        line for rank in ranks for line in (*rank.lines, f"{rank.name} {rank.now} exit")
    ]
    Described("\n".join(lines)).write(lab.trace)
    return [finding["text"] for finding in lab.report()["findings"]]


def stalling(lab, period, *stall):
    rank = Rank()
    for step in range(41):
        if step and step % period == 0:
            for part in stall:
                rank.do(*part)
        rank.step()
    return write(lab, rank)[0]


def test_the_steady_steps_come_first_and_slow_first_steps_are_start_up(lab):
    rank = Rank()
    for ms in 50, 40, *[8] * 10:
        rank.step(ms)
    assert write(lab, rank) == [
        "Steps took 10.0 ms (p50 of 10). 100% of their time, 10.0 ms a step, was spent on the "
        "model's own work, mostly running in aten::mm, called from forward (job.py:1).",
        "Start-up took 190 ms, and the steady steps 100 ms. 51% of start-up was spent computing in set_up (job.py:1).",
    ]


@pytest.mark.parametrize(
    ("stall", "words"),
    [
        (
            [(200, "sample in gc/tidy/train@2")],
            "collecting garbage, set off in tidy (job.py:1)",
        ),
        (
            [
                (100, "sample in save/keep/train@2"),
                (100, "usleep in save/keep/train@2"),
            ],
            "saving a checkpoint in keep (job.py:1)",
        ),
        (
            [
                (200, "sample in _compile/compile_wrapper/train@2"),
                (0, "op aten::add in loss/compile_wrapper/train@2"),
            ],
            "recompiling loss, called from train (job.py:2)",
        ),
        (
            [(200, "op aten::mm in forward/_call_impl/evaluate/train@2")],
            "under evaluate (job.py:1), called from train (job.py:2). The largest part was running "
            "in aten::mm, called from forward (job.py:1)",
        ),
    ],
    ids=["gc", "checkpoint", "compile", "evaluation"],
)
def test_a_stall_has_its_size_its_rhythm_and_its_cause(lab, stall, words):
    assert stalling(lab, 10, *stall) == (
        "Steps took 10.0 ms (p50 of 40). 67% of their time, 200 ms every tenth step (4 times), "
        f"was spent {words}."
    )


def test_an_evaluation_in_every_step_is_not_the_input(lab):
    rank, batch = (
        Rank(),
        "range enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__ in ",
    )
    for _ in range(11):
        rank.do(1, batch + "train")
        for _ in range(3):
            rank.do(10, batch + "evaluate/train@2")
            rank.do(5, "op aten::mm in forward/_call_impl/evaluate/train@2")
        rank.step()
    text = write(lab, rank)[0]
    assert "80% of their time, 45.0 ms a step" in text and "input" not in text
    assert text.endswith("called from evaluate (job.py:1), under train (job.py:2).")


def test_irregular_stalls_get_no_period(lab):
    rank = Rank()
    for step in range(41):
        if step in (3, 4, 17, 30):
            rank.do(200, "usleep in upload/train@2")
        rank.step()
    assert (
        "200 ms each in 4 of 40 steps, was spent sleeping in upload"
        in write(lab, rank)[0]
    )


def test_a_job_that_waits_for_its_worker_is_input_bound(lab):
    job = Rank()
    job.lines += ["job 0 pipe P", "worker 0 start job"]
    for _ in range(11):
        job.lines += [
            f"worker {job.now}-{job.now + 40} usleep in fetch/_worker_loop",
            f"worker {job.now + 40} write P 1 in _worker_loop",
            f"job {job.now}-{job.now + 40} range enumerate(DataLoader)#next in train",
        ]
        job.do(40, "read P 1 in train")
        job.step()
    text = write(lab, job)[0]
    assert "the job is input-bound. 80% of their time, 40.0 ms a step" in text
    assert text.endswith(
        "A DataLoader worker (pid 101) was sleeping in fetch (job.py:1)."
    )


def two_ranks(lab, work):
    ranks = Rank("first"), Rank("second")
    for step in range(81):
        for number, rank in enumerate(ranks):
            work(rank, number, step)
        end = max(rank.now for rank in ranks) + 1
        for rank in ranks:
            rank.lines.append(
                f"{rank.name} {rank.now}-{end} collective_op gloo:all_reduce"
            )
            rank.now = end
            rank.do(2, OPTIMIZER)
    return write(lab, *ranks)[0]


def test_a_late_ranks_stall_is_not_diluted_by_its_jitter(lab):
    def work(rank, number, step):
        rank.do(8 + 6 * number * (step % 3 == 0), FORWARD)
        if number and step % 10 == 5:
            rank.do(750, "usleep in tidy/train@2")

    assert two_ranks(lab, work) == (
        "The others waited for second (pid 101), which arrived 750 ms late every tenth step "
        "(8 times). That time was spent sleeping in tidy (job.py:1)."
    )


@pytest.mark.parametrize("rows", [32, 8])
def test_a_rank_has_more_work_only_if_its_tensors_are_larger(lab, rows):
    def work(rank, number, _):
        shapes = f"shapes={rows if number else 8}x4"
        rank.do(32 if number else 8, FORWARD.replace(" in ", f" {shapes} in "))

    more = " It has more work: aten::mm gets the shapes [32, 4] there, and [8, 4] on pid 100."
    assert two_ranks(lab, work).endswith(
        "called from forward (job.py:1)." + more * (rows > 8)
    )


def test_ranks_that_take_turns_at_being_late_are_alike(lab):
    def work(rank, number, step):
        rank.do(50 + (30 - 10 * number) * (step % 2 == number), FORWARD)

    assert "on the model's own work" in two_ranks(lab, work)
    assert lab.section("steps")["stragglers"] == []


def test_catching_up_with_queued_work_is_no_stall(lab):
    job = Rank()
    job.lines += ["job 0 pthread_create job.pool", "job.pool 0-100 sem_wait s"]
    job.do(0, "sem_post s in train")
    for step in range(41):
        job.do(1, "graph_run descend in train")
        if step % 10 == 9:
            job.lines += [
                f"job.pool {job.now - 10}-{job.now + 90} sample",
                f"job.pool {job.now + 89.999} sem_post done",
            ]
            job.do(90, "sem_wait done in log/train@2")
    assert write(lab, job)[0].startswith(
        "Steps took 10.0 ms (the average of 40, which are queued ahead of their work). "
        "100% of their time, 10.0 ms a step, was spent on the model's own work"
    )


def test_a_callbacks_function_is_not_the_step(lab):
    rank = Rank()
    for _ in range(11):
        rank.do(2, "graph_run __inference_fit_1 in train")
        for _ in range(4):
            rank.do(5, "graph_run __inference_predict_2 in on_batch_end/train")
    write(lab, rank)
    assert lab.section("steps")["ranks"][0]["marker"] == "__inference_fit_1"


def test_ranks_that_never_met_are_not_cleared(lab):
    ranks = Rank("first"), Rank("second")
    for _ in range(10):
        for rank in ranks:
            rank.do(1, "collective_op nccl:all_reduce")
            rank.step()
    write(lab, *ranks)
    assert (
        "cannot tell whether a rank is late"
        in lab.tool("report", "steps", lab.trace).stdout
    )


@pytest.mark.parametrize(
    ("each", "marker"),
    [
        (["graph_run __inference_f_{0} in train"], "__inference_f_0"),
        (["range step_{0} in train"], "step_0"),
        (["range layer_1 in train", "range layer_2 in train"], "layer_1"),
        ([OPTIMIZER, OPTIMIZER + "@2"], "Optimizer.step#SGD.step"),
        ([FORWARD, FORWARD, "op aten::argmax in train"], "a forward pass"),
    ],
    ids=["retraced", "numbered", "layers", "two optimizers", "generate"],
)
def test_a_step_is_found_once_and_keeps_its_number_in_a_window(lab, each, marker):
    rank = Rank()
    for step in range(13):
        for line in each:
            rank.do(30 // len(each), line.format(step))
    write(lab, rank)
    whole = lab.section("steps")
    numbers = {step["ts"]: step["number"] for step in whole["steps"]}
    assert sorted(numbers.values()) == [*range(1, 13)] and whole["p50_ns"] == 30e6
    assert whole["ranks"][0]["marker"] == marker
    part = lab.section("steps", "--from", "250ms", "--to", "400ms")["steps"]
    assert part and all(numbers[step["ts"]] == step["number"] > 4 for step in part)


def test_steps_that_were_soon_over_are_not_what_the_job_is_about(lab):
    rank = Rank()
    for _ in range(10):
        rank.step()
    rank.do(900, "usleep in publish")
    assert write(lab, rank)[0].startswith(
        "82% of the run (900 ms) waited on job (pid 100), sleeping in publish"
    )


def test_a_what_if_is_of_the_average_step(lab):
    stalling(lab, 10, (200, "usleep in upload/train@2"))
    found = lab.section("whatif", "--without", "upload")
    assert (found["unit"], found["before_ns"], found["after_ns"]) == (
        "step",
        30e6,
        10e6,
    )
    assert lab.section("whatif", "--without", "set_up")["unit"] == "job"


def test_the_absent_rank_is_the_first_culprit_however_many_threads_idle(lab):
    lines = [
        "first 0-1 collective_op gloo:all_reduce in train",
        "second 0-1 collective_op gloo:all_reduce in train",
        "first.gloo 2- collective_op gloo:all_reduce in run",
        "first 2- sem_wait s in train",
        "second 2- pause in load/train",
        "first.poller 1 pthread_mutex_lock m",
        "first.poller 2- pause in poll",
        *(f"first.idle{n} 3- pthread_mutex_lock m in work" for n in range(3)),
        "first 5000 killed",
        "second 5000 killed",
    ]
    Described("\n".join(lines)).write(lab.trace)
    stuck = lab.section("stuck")
    (missing,) = stuck["collectives"][0]["missing"]
    assert [(t["tid"], t["waiters"]) for t in stuck["culprits"]][0] == (
        missing["pid"],
        1,
    )
    assert stuck["culprits"][1]["waiters"] == 3


def test_messages_that_are_read_inside_a_collective_leave_it_a_wait(lab):
    Described("""
        job 1 connect c
        job 2 write c 4
        job 3-100 usleep in planted
        job 100-101 mpi_collective MPI_Allreduce in train
        job 101-106 read c 4 in train
        early 0 start job
        early 0-10 usleep in decoy
        early 10-107 mpi_collective MPI_Allreduce in train
        early 50 accept c in progress/train
        early 102-103 write c 4 in progress/train
        early 104 read c 4 in progress/train
        early 105-106 write c 4 in progress/train
        early 108 exit
        job 110 exit
    """).write(lab.trace)
    top = lab.section("path")["causes"][0]
    assert (top["state"], top["ns"]) == ("sleep", 97e6)
