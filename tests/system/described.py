# SPDX-License-Identifier: Apache-2.0
"""Process files, written from a few lines that describe a trace. Nothing is run.

Each line is `THREAD START[-[END]] CALL [ARGUMENT...] [in FUNCTION[/CALLER...]]`, with
times in ms. `f@7` is line 7 of f. A call with `START-` never returned. THREAD is `PROCESS` for a main thread,
or else `PROCESS.NAME`. A first argument names the lock, pipe or connection; an errno's
name is the result; a number is bytes; `unread=MS` is how long they had lain. Beside libc's calls there are:

    start [THREAD]   the process begins, forked by that thread
    end              the thread ends
    exit, killed     the process does
    paused           eeg-ctl paused the process for this time
    delayed          EEG_DELAY was set
    named NAME       the thread takes this name
    sample           a sample of 4 ms of CPU time; with an END, one for each 4 ms until then

A task's events name the task, which is also what others await; `await TASK FUTURE [MS]` and
`timer_set MS` give a sleep. A wait with `for=LOCK:THREAD` is a park for a runtime's lock, which
that thread holds. The function `gc` is the collector, and those of FRAMEWORK are PyTorch's.

A framework's spans, such as `op` and `range`, take their name, and then `shapes=8x4` if they like.

The marks that the recorder adds by itself are added here too.
"""

import ctypes
import errno
import re
import struct
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path

from harness import ROOT

TABLES = "".join(file.read_text() for file in (ROOT / "format/calls").glob("*.def"))
CALLS = {
    name: (int(id_), kind)
    for id_, name, kind in re.findall(r"^CALL\w*\((\d+), (\w+), (\w+)", TABLES, re.M)
}
LINE = re.compile(r"(\S+) +([\d.]+)(-([\d.]*))? +(\w+) *(.*?)(?: *\bin (\S+))?")
EPOCH = 10**12
SAMPLE_NS = 4 * 10**6
PAGE, BLOCK = 4096, 32768
FILE, PIPE, TCP = 1, 2, 4
PAIRED, CONNECTED, ACCEPTED = 1, 2, 3
UNREAD, SHAPES = 23, 33
FRAMEWORK = {
    "_call_impl": "nn/modules/module.py",
    "_compile": "_dynamo/convert_frame.py",
    "compile_wrapper": "_dynamo/eval_frame.py",
    "save": "serialization.py",
    "_worker_loop": "utils/data/_utils/worker.py",
}
FORKED, DELAYED = 1 << 7, 1 << 8

XXHASH = ctypes.CDLL("libxxhash.so.0")
XXHASH.XXH64.restype = ctypes.c_uint64


def checksum(data):
    return XXHASH.XXH64(data, ctypes.c_size_t(len(data)), ctypes.c_uint64(0))


def pack(*fields):
    """Numbers, and bytes with their length."""
    out = b""
    for value in fields:
        value = value.encode() if isinstance(value, str) else value
        number = len(value) if isinstance(value, bytes) else value
        while number > 127:
            out += bytes([number & 127 | 128])
            number >>= 7
        out += bytes([number]) + (value if isinstance(value, bytes) else b"")
    return out


def control(kind, *fields):
    return pack(0, kind, pack(*fields))


def anchor(ns):
    return struct.pack("<3Q", *[EPOCH + ns] * 3)


def block(kind, stream, start, records):
    checked = struct.pack("<4IQ", kind, BLOCK, stream, 1, EPOCH) + anchor(start)
    header = struct.pack("<2I", 0xB10CEE61, checksum(checked) & 0xFFFFFFFF) + checked
    whole = (header + struct.pack("<I", len(records))).ljust(88, b"\0") + records
    assert len(whole) <= BLOCK
    return whole.ljust(BLOCK, b"\0")


def nanoseconds(ms):
    return int(Decimal(ms) * 10**6)


@dataclass
class Line:
    thread: str
    start: int
    end: int | None
    call: str
    words: list
    functions: list

    @property
    def blocks(self):
        return self.end is None or self.end > self.start

    def spread(self):
        if self.call != "sample" or not self.blocks:
            return [self]
        times = range(self.start + SAMPLE_NS, self.end + 1, SAMPLE_NS)
        return [replace(self, start=ns, end=ns) for ns in times]

    def spans(self, ns):
        return self.blocks and self.start <= ns and (self.end is None or ns <= self.end)


@dataclass
class Process:
    name: str
    pid: int
    start: int = 0
    end: int = 0
    parent: int = 1
    ending: int = 0
    remarks: int = 0
    boot_id: bytes = b"described"
    pid_namespace: int = 1
    time_namespace: int = 1
    start_jiffies: int = 0
    switches: list = field(default_factory=list)
    definitions: bytes = b""
    numbers: dict = field(default_factory=dict)
    streams: dict = field(default_factory=dict)

    def number(self, key, define):
        """Even, since odd sites are bare."""
        if key not in self.numbers:
            self.numbers[key] = number = 2 * len(self.numbers) + 2
            record = define(number)
            self.definitions += record
        return self.numbers[key]

    def string(self, text):
        return self.number(("string", text), lambda n: control(10, n, 0, text))

    def frame(self, name):
        name = "(garbage collector)" if name == "gc" else name
        file = (
            f"/site-packages/torch/{FRAMEWORK[name]}" if name in FRAMEWORK else "job.py"
        )
        function, _, line = name.partition("@")
        return self.number(
            ("frame", name),
            lambda n: control(
                16, n, self.string(function), self.string(file), int(line or 1)
            ),
        )

    def site(self, call, functions, name=None):
        bare = plain = 2 * CALLS[call][0] + 1
        if name:
            bare = self.number(
                ("named", call, name),
                lambda n: control(11, n, plain, self.string(name)),
            )
        if not functions:
            return bare
        frames = [self.frame(name) for name in functions]
        stack = self.number(
            ("stack", *frames), lambda n: control(17, n, 0, len(frames), *frames)
        )
        return self.number((bare, stack), lambda n: control(18, n, bare, stack))

    def header(self, size):
        jiffies = self.start_jiffies or self.pid
        ids = struct.pack("<4Q", self.pid_namespace, 1, self.time_namespace, jiffies)
        ids += struct.pack("<4I4Q", self.pid, self.parent, 0, 0, 1, EPOCH, 0, 0)
        identity = (
            self.boot_id.ljust(40, b"\0")
            + ids
            + anchor(self.start) * 2
            + b"host".ljust(256, b"\0")
            + self.name.encode().ljust(16, b"\0")
        )
        out = (
            b"\x89EEGproc" + struct.pack("<2IQ", 1, PAGE, checksum(identity)) + identity
        )
        out = out.ljust(1024, b"\0") + struct.pack("<2Q", len(self.switches), 0)
        out += b"".join(struct.pack("<Q", EPOCH + ns) for ns in self.switches)
        out = out.ljust(1344, b"\0") + struct.pack(
            "<Q2I", size, self.ending, self.remarks
        )
        return (out.ljust(1432, b"\0") + anchor(self.end)).ljust(PAGE, b"\0")


class Described:
    def __init__(self, text):
        parsed = [self.parse(line.strip()) for line in text.strip().split("\n")]
        self.lines = [each for line in parsed for each in line.spread()]
        self.lines.sort(key=lambda line: line.start)
        self.processes, self.tids, self.handles, self.things, self.clocks = (
            {},
            {},
            {},
            {},
            {},
        )
        for line in self.lines:
            name = line.thread.split(".")[0]
            self.processes.setdefault(name, Process(name, self.tid(name), line.start))
        for line in self.lines:
            self.take(line)
        self.names = {tid: name for name, tid in self.tids.items()}

    @staticmethod
    def parse(text):
        thread, start, dash, end, call, words, stack = LINE.fullmatch(text).groups()
        end = nanoseconds(end) if end else None if dash else nanoseconds(start)
        return Line(
            thread,
            nanoseconds(start),
            end,
            call,
            words.split(),
            stack.split("/") if stack else [],
        )

    def tid(self, thread):
        return self.tids.setdefault(thread, 100 + len(self.tids))

    def thing(self, name):
        return self.things.setdefault(name, 8 * len(self.things) + 8)

    def process_of(self, thread):
        return self.processes[thread.split(".")[0]]

    def write_record(self, thread, record):
        process, tid = self.process_of(thread), self.tid(thread)
        opening = control(5, tid, tid, self.handles.get(thread, tid), process.name)
        process.streams[thread] = process.streams.get(thread, opening) + record

    def record(self, line, call, subject=0, result=0, extra=0, contended=False):
        """A mark, unless it is the line's own call."""
        is_own = call == line.call
        name = line.words[0] if CALLS[call][1] in ("SPAN", "ASYNC") else None
        site = self.process_of(line.thread).site(
            call, line.functions if is_own else [], name
        )
        out = pack(site, line.start - self.clocks.get(line.thread, 0), 2 * subject)
        self.clocks[line.thread] = line.start
        if not is_own or line.end is not None:
            ns = line.end - line.start if is_own else 0
            unread = [w[7:] for w in line.words if is_own and w.startswith("unread=")]
            details = b"".join(pack(UNREAD, pack(nanoseconds(ms))) for ms in unread)
            for sizes in (w[7:] for w in line.words if w.startswith("shapes=")):
                details += pack(SHAPES, f"[{sizes.replace('x', ', ')}]")
            bits = 7 | 8 * bool(details) | 16 * contended
            out += pack(ns << 5 | bits, abs(2 * result) - (result < 0), extra)
            out += pack(details) if details else b""
        self.write_record(line.thread, out)

    def channel(self, line, name, kind, origin=0):
        """Returns its number, which is the same in each process."""
        number, process = self.thing(name), self.process_of(line.thread)
        if ("channel", name) not in process.numbers:
            process.numbers["channel", name] = None
            ports = (40000 + number, 80)[:: 1 if origin == CONNECTED else -1]
            ends = [
                b"\x7f\0\0\1" + struct.pack(">H", port) if kind == TCP else b""
                for port in ports
            ]
            inode = number + (origin == ACCEPTED)
            self.write_record(
                line.thread,
                control(
                    7,
                    number,
                    kind,
                    origin,
                    1,
                    inode,
                    0,
                    0,
                    *ends,
                    name * (kind == FILE),
                    0,
                ),
            )
            if origin:
                self.record(line, "checkpoint", number, extra=16)
        return number

    def is_awaited(self, line):
        return any(
            other.thread != line.thread
            and line.words[0] in other.words
            and other.spans(line.start)
            and (
                line.words[0] == other.words[0] or self.is_signalled(other, line.start)
            )
            and self.process_of(other.thread) is self.process_of(line.thread)
            for other in self.lines
        )

    def is_signalled(self, wait, ns):
        return any(
            CALLS.get(other.call, (0, 0))[1] == "WAKE"
            and other.words[0] == wait.words[0]
            and wait.start <= other.start <= ns
            for other in self.lines
        )

    def take_pseudo_call(self, line, process):
        if line.call == "start" and line.words:
            process.parent, process.remarks = self.process_of(line.words[0]).pid, FORKED
            self.handles[line.thread] = self.tid(line.words[0])
        if line.call == "start":
            self.write_record(line.thread, b"")
        elif line.call == "end":
            self.record(line, "thread_end")
        elif line.call == "paused":
            process.switches += [line.start, line.end]
        elif line.call == "delayed":
            process.remarks |= DELAYED
        elif line.call == "named":
            self.write_record(
                line.thread,
                control(6, self.tid(line.thread), EPOCH + line.start, line.words[0]),
            )
        else:
            process.ending = {"exit": 1, "killed": 0}[line.call]

    def take_descriptor_call(self, line, name, result):
        is_pipe = name[:1].isupper()
        size = next((int(word) for word in line.words if word.isdigit()), 0)
        if line.call == "pipe":
            self.record(line, "pipe", extra=self.channel(line, name, PIPE, PAIRED))
            for end, how in (0, 5), (1, 2):
                self.record(
                    line, "pipe_held", self.thing(name) + end, how, self.thing(name)
                )
        elif line.call == "close" and is_pipe:
            number = self.thing(name[:-2]) + name.endswith(".w")
            self.record(line, "close")
            self.record(line, "pipe_closed", number, extra=number)
        elif line.call in ("connect", "accept"):
            origin = CONNECTED if line.call == "connect" else ACCEPTED
            listener = self.channel(line, "listener", TCP) if origin == ACCEPTED else 0
            made = self.channel(line, name, TCP, origin)
            self.record(line, line.call, listener, extra=made)
        elif line.call == "flock":
            self.record(
                line,
                "flock",
                self.channel(line, name, FILE),
                result,
                6 if "unlock" in line.words else 5,
            )
        elif line.call == "poll":
            ready = self.channel(line, name, PIPE if is_pipe else TCP) if name else 0
            self.record(line, "poll", 0, bool(ready), ready)
        else:
            self.record(
                line,
                line.call,
                self.channel(line, name, PIPE if is_pipe else TCP) if name else 0,
                result or size,
            )

    def take(self, line):
        process, name = self.process_of(line.thread), (line.words or [""])[0]
        kind = CALLS.get(line.call, (0, None))[1]
        result = -sum(getattr(errno, word, 0) for word in line.words if word.isupper())
        process.end = max(process.end, line.start, line.end or 0)
        if not kind:
            self.take_pseudo_call(line, process)
        elif kind in ("LOCK", "WAIT"):
            if line.blocks and "cond" not in line.call and "barrier" not in line.call:
                self.record(
                    line, "owner", self.thing(name), int("shared" not in line.words)
                )
            for lock, holder in (
                w[4:].split(":") for w in line.words if w[:4] == "for="
            ):
                self.record(line, "owner", self.thing(lock), 5, self.tid(holder))
            mutex = self.thing(line.words[1]) if "cond" in line.call else 0
            self.record(
                line,
                line.call,
                self.thing(name),
                result + ("last" in line.words),
                mutex,
                line.blocks and not mutex,
            )
        elif kind in ("UNLOCK", "WAKE"):
            self.record(
                line,
                line.call,
                self.thing(name),
                contended=self.is_awaited(line) or "wakes" in line.words,
            )
        elif kind == "THREAD":
            self.record(line, line.call, extra=self.tid(name))
            self.record(Line(name, line.end, line.end, "", [], []), "thread_start")
        elif kind in ("JOIN", "SIGNAL"):
            self.record(line, line.call, self.tid(name), extra=9 * (kind == "SIGNAL"))
        elif kind == "CHILD":
            self.record(line, line.call, self.tid(name), result or self.tid(name))
        elif kind == "TASK":
            things = [self.thing(word) for word in line.words if not word.isdigit()]
            sleep = sum(nanoseconds(word) + 1 for word in line.words if word.isdigit())
            extra = things[-1] if line.call in ("await", "task_create") else 0
            self.record(line, line.call, (things or [0])[0], sleep, extra)
        elif kind == "SAMPLE":
            self.record(line, line.call, SAMPLE_NS)
        elif kind in ("SLEEP", "COPY", "SPAN", "ASYNC"):
            self.record(line, line.call, result=result)
        else:
            self.take_descriptor_call(line, name, result)

    def as_running(self, pid):
        """Its one process takes the identity of a real one, for the live reader."""
        (process,) = self.processes.values()
        status = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        process.pid, process.start_jiffies = pid, int(status[19])
        process.boot_id = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
        process.pid_namespace = Path("/proc/self/ns/pid").stat().st_ino
        clock = Path("/proc/self/ns/time")
        process.time_namespace = clock.stat().st_ino if clock.exists() else 0
        return self

    def write(self, folder):
        folder.mkdir()
        for process in self.processes.values():
            definitions = control(1, process.name, "") + process.definitions
            blocks = block(2, 0, process.start, definitions)
            for number, records in enumerate(process.streams.values(), 1):
                blocks += block(1, number, process.start, records)
            header = process.header(PAGE + len(blocks))
            (folder / f"{process.pid}-80000000-0.eeg").write_bytes(header + blocks)
        return self
