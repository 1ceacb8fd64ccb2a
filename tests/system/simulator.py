# SPDX-License-Identifier: Apache-2.0
"""Random programs, run in simulated time by a scheduler that knows their critical path.

A program is made in one global order, with each receive after its send, so it cannot
deadlock. Times are in ns.
"""

import heapq
import random
from collections import Counter, defaultdict, deque

STEP, LATENCY = 10, 3000


def make_program(seed, ways):
    """Each thread's operations. `ways` are those in which threads may meet."""
    chance = random.Random(seed)
    threads = ["job"] + [f"job.t{n}" for n in range(chance.randint(1, 3))]
    children = [f"child{n}" for n in range(chance.randint(0, 2))]
    program = {thread: [] for thread in threads + children}
    pipes = set()

    def work(how="sleep"):
        return how, f"f{chance.randrange(8)}", chance.randrange(10**6, 2 * 10**7)

    for _ in range(chance.randint(10, 40)):
        one, other = chance.sample(list(program), 2)
        way = chance.choice(["sleep", "sleep", "compute", *ways])
        if way in ("sleep", "compute"):
            program[one].append(work(way))
        elif way == "lock" and one in threads:
            lock = f"lock{chance.randrange(2)}"
            program[one] += [("lock", lock), work(), ("unlock", lock)]
        elif way != "lock":
            way = way if one in threads and other in threads else "pipe"
            name = f"{'P' if way == 'pipe' else way}_{one}_{other}".replace(".", "")
            pipes |= {name} if way == "pipe" else set()
            program[one].append(("send", way, name))
            program[other].append(("receive", way, name))
    others = list(program)[1:]
    starts = [step for thread in others for step in (work(), ("start", thread))]
    ends = [("join", thread) for thread in chance.sample(others, len(others))]
    program["job"] = (
        [("pipe", name) for name in sorted(pipes)] + starts + program["job"] + ends
    )
    return program


class Run:
    """`faster` maps a function to the share of its time that is left."""

    def __init__(self, program, faster=()):
        self.program, self.faster = program, dict(faster)
        self.now, self.lines, self.ready, self.steps = 0, ["job 0 start"], [], {}
        self.items, self.waiters, self.holders = Counter(), defaultdict(deque), {}
        self.history, self.holds = defaultdict(list), defaultdict(list)
        self.woken_by = {}
        self.begin("job", None)
        while self.ready:
            self.now, thread = heapq.heappop(self.ready)
            next(self.steps[thread], None)

    def say(self, thread, call, start=None):
        times = (self.now if start is None else start), self.now
        self.lines.append(f"{thread} {times[0] / 1e6:.6f}-{times[1] / 1e6:.6f} {call}")

    def begin(self, thread, parent):
        self.history[thread].append((0, self.now, "wait", (parent, self.now)))
        self.steps[thread] = self.live(thread)
        heapq.heappush(self.ready, (self.now + STEP, thread))

    def spend(self, thread, ns):
        heapq.heappush(self.ready, (self.now + ns, thread))
        yield

    def give(self, thread, name):
        if self.waiters[name]:
            waiter = self.waiters[name].popleft()
            self.woken_by[waiter] = thread, self.now
            heapq.heappush(self.ready, (self.now + LATENCY, waiter))
        else:
            self.items[name] += 1

    def take(self, thread, name, call, is_lock=False):
        start = self.now
        if self.items[name]:
            self.items[name] -= 1
        else:
            self.waiters[name].append(thread)
            yield
            why = ("lock", name) if is_lock else ("wait", self.woken_by[thread])
            self.history[thread].append((start, self.now, *why))
        self.say(thread, call, start)

    def work(self, thread, how, function, ns):
        start = self.now
        yield from self.spend(thread, int(ns * self.faster.get(function, 1)))
        self.history[thread].append((start, self.now, "work", function))
        # Sleeps at one site, with nothing between them, would pass for polling.
        where = f"in {function}/line{len(self.lines)}"
        self.say(
            thread,
            *((f"usleep {where}", start) if how == "sleep" else (f"memcpy {where}",)),
        )

    def lock(self, thread, name):
        self.items.setdefault(name, 1)
        yield from self.take(thread, name, f"pthread_mutex_lock {name}", True)
        self.holders[name] = self.now

    def receive(self, thread, way, name):
        if way != "condition":
            yield from self.take(
                thread, name, f"read {name} 1" if way == "pipe" else f"sem_wait {name}"
            )
            return
        self.say(thread, f"pthread_mutex_lock m{name}")
        if self.items[name]:
            self.items[name] -= 1
        else:
            yield from self.take(thread, name, f"pthread_cond_wait {name} m{name}")
        self.say(thread, f"pthread_mutex_unlock m{name}")

    def live(self, thread):
        for what, *rest in self.program[thread]:
            name = rest[-1]
            if what in ("sleep", "compute"):
                yield from self.work(thread, what, *rest)
            elif what == "lock":
                yield from self.lock(thread, name)
            elif what == "unlock":
                self.holds[name].append((self.holders[name], self.now, thread))
                self.say(thread, f"pthread_mutex_unlock {name}")
                self.give(thread, name)
            elif what == "send":
                calls = {"pipe": "write {} 1", "semaphore": "sem_post {}"}
                self.say(
                    thread, calls.get(rest[0], "pthread_cond_signal {}").format(name)
                )
                self.give(thread, name)
            elif what == "receive":
                yield from self.receive(thread, *rest)
            elif what == "start":
                self.say(
                    *(
                        (thread, f"pthread_create {name}")
                        if "." in name
                        else (name, f"start {thread}")
                    )
                )
                self.begin(name, thread)
            elif what == "join":
                yield from self.take(
                    thread,
                    name,
                    f"{'pthread_join' if '.' in name else 'waitpid'} {name}",
                )
            else:
                self.say(thread, f"pipe {name}")
            yield from self.spend(thread, STEP)
        self.say(thread, "end" if "." in thread else "exit")
        self.give(thread, thread)

    def path(self, thread="job", now=None, floor=0):
        """The ns of the critical path in each thread's each function."""
        now, found = self.now if now is None else now, Counter()
        while thread and now > floor:
            start, end, what, detail = [
                each for each in self.history[thread] if each[0] < now
            ][-1]
            if end < now:
                now = end
            elif what == "work":
                found[thread, detail] += now - max(start, floor)
                now = start
            elif what == "wait":
                thread, now = detail[0], min(now, detail[1])
            else:
                taken, released, holder = [
                    each for each in self.holds[detail] if each[0] < now
                ][-1]
                found += self.path(holder, min(now, released), max(taken, floor))
                now = taken
        return found
