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
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str


class Program:
    """A command with a user folder of its own, no keyring and no proxy."""

    def __init__(self, command, user: Path, **environment):
        user.mkdir(parents=True, exist_ok=True)
        self.command, self.user = list(command), user
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(user),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        } | environment

    def start(self, *args, **options):
        return subprocess.Popen([*self.command, *map(str, args)], env=self.environment, **options)

    def run(self, *args, input=b""):
        with tempfile.TemporaryFile() as output:
            began = time.perf_counter()
            process = self.start(*args, stdin=subprocess.PIPE, stdout=output, stderr=output)
            process.stdin.write(input)
            process.stdin.close()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            text = output.read().decode(errors="replace")
        assert process.returncode == 0, f"{self.command[-1]} {args} failed:\n{text[-2000:]}"
        return Cost(seconds, usage.ru_maxrss / 1024, text)

    def first_screen(self, showing: bytes):
        """Seconds until the program has drawn `showing` on a terminal."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
        began, drawn = time.perf_counter(), b""
        process = self.start(stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
        try:
            while showing not in drawn:
                assert select.select([ours], [], [], 30)[0], f"never drawn:\n{drawn[-2000:]}"
                drawn += os.read(ours, 65536)
            return time.perf_counter() - began
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            os.close(ours)
            os.close(theirs)


def median(seconds):
    return statistics.median(seconds)


def mebibytes(folder: Path):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 2**20
