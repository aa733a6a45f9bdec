"""Locks between processes, which the system frees when their holder dies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
