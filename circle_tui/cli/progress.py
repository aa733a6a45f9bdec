"""A progress bar on stderr, when a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from circle_tui.checks.text import printable


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("")

    def show(label: str, done: int, total: int) -> None:
        bar.update(task, description=printable(label), completed=done, total=total)
        (bar.start if done < total else bar.stop)()

    try:
        yield show
    finally:
        bar.stop()
