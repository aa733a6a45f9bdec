"""Timing whole processes, as a person would wait for them."""

import fcntl
import os
import pty
import select
import signal
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu: float = 0
    megabytes: float = 0

    def then(self, other):
        peak = max(self.megabytes, other.megabytes)
        return Cost(self.seconds + other.seconds, self.cpu + other.cpu, peak)


def race(rounds, *jobs):
    """Each job's median cost. They take turns, so that a busy moment slows all of them alike."""
    turns = [[job(n) for job in jobs] for n in range(rounds)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*turns, strict=True)
    ]


class Program:
    """A command with a user folder of its own, no keyring and no proxy."""

    def __init__(self, command, user: Path, **environment):
        user.mkdir(parents=True, exist_ok=True)
        self.command, self.user, self.output = list(command), user, ""
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(user),
            "LANG": "C.UTF-8",
            "CIRCLE_MEANING": "off",
            "TERM": "xterm-256color",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        } | environment

    def start(self, *args, **options):
        command = [*self.command, *map(str, args)]
        return subprocess.Popen(command, env=self.environment, cwd=self.user, **options)

    def run(self, *args, input=b"", expect=""):
        """`expect` must be in the output: a peer can fail and still exit with 0."""
        with tempfile.TemporaryFile() as output:
            began = time.perf_counter()
            process = self.start(*args, stdin=subprocess.PIPE, stdout=output, stderr=output)
            process.stdin.write(input)
            process.stdin.close()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            self.output = output.read().decode(errors="replace")
        done = process.returncode == 0 and expect in self.output
        assert done, f"{self.command[-1]} {args} failed:\n{self.output[-2000:]}"
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

    def first_screen(self, showing: bytes):
        """The wait until the program has drawn `showing` on a terminal."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
        began, drawn = time.perf_counter(), b""
        process = self.start(stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
        os.close(theirs)
        try:
            with suppress(OSError):  # the terminal closes when the program ends
                while showing not in drawn and select.select([ours], [], [], 30)[0]:
                    drawn += os.read(ours, 65536)
            assert showing in drawn, f"never drawn:\n{drawn[-2000:].decode(errors='replace')}"
            return Cost(time.perf_counter() - began)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            os.close(ours)


def cpu_so_far(process):
    """By Linux's clock for that process, which is finer than the ticks in `/proc`."""
    return time.clock_gettime(~process.pid << 3 | 2)


def mebibytes(folder: Path):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 2**20
