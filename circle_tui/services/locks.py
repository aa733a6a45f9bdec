"""Locks between processes, which the system frees when their holder dies."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def try_hold(folder: Path, name: str) -> Iterator[bool]:
    """Yields whether the lock was free, and so is held now. It never waits."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "locks" / name, timeout=0, thread_local=False))
        except Timeout:
            yield False
        else:
            yield True


@contextmanager
def try_hold_tree(folder: Path) -> Iterator[bool]:
    """The same for a real folder with all that is in it, whichever home or user asks.

    The locks are on the folders themselves: this one alone, and those above it shared.
    """
    import fcntl

    with ExitStack() as stack:

        def lock(path: Path, how: int) -> None:
            descriptor = os.open(path, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, how | fcntl.LOCK_NB)

        try:
            for above in reversed(folder.parents):
                with suppress(PermissionError):  # what cannot be opened cannot be a run's folder
                    lock(above, fcntl.LOCK_SH)
            lock(folder, fcntl.LOCK_EX)
        except BlockingIOError:
            yield False
        else:
            yield True
