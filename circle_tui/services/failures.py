"""The log of unexpected failures: the latest few, and a total for each part.

It has a file of its own, since the store may be what failed. A branch that the code expects, such
as a missing file or a Hub that is offline, does not belong here.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from circle_tui.i18n import _

KEPT = 100
MAX_MESSAGE = 300
_FILE = "failures.db"
_TABLES = """
    CREATE TABLE IF NOT EXISTS latest (n INTEGER PRIMARY KEY, at REAL, part TEXT, message TEXT);
    CREATE TABLE IF NOT EXISTS totals (part TEXT PRIMARY KEY, count INTEGER);"""


class Failure(NamedTuple):
    at: float
    part: str
    message: str


class Log(NamedTuple):
    """`latest` has the newest first. `totals` count by part, with what has left `latest`."""

    latest: list[Failure]
    totals: dict[str, int]

    @property
    def summary(self) -> str:
        if not self.totals:
            return _("No unexpected failure is logged.")
        totals = ", ".join(f"{part} {n:,}" for part, n in self.totals.items())
        return _("Unexpected failures: {totals}.").format(totals=totals)


def record(home: Path, part: str, error: BaseException | str) -> None:
    """Never raises. `part` is a fixed name, such as `meaning` or `catalog`."""
    with suppress(Exception):
        message = describe(error)
        (home / _FILE).touch(0o600)
        with _opened(home) as db:
            sql = "INSERT INTO latest VALUES (NULL, ?, ?, ?)"
            n = db.execute(sql, (time.time(), part, message)).lastrowid
            db.execute("DELETE FROM latest WHERE n <= ? - ?", (n, KEPT))
            sql = "INSERT INTO totals VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1"
            db.execute(sql, (part,))


@contextmanager
def survived(home: Path, part: str) -> Iterator[None]:
    """Logs whatever the block raises, and goes on after it."""
    try:
        yield
    except Exception as error:  # noqa: BLE001 - the unexpected is what this is for
        record(home, part, error)


def read(home: Path) -> Log:
    """Raises `sqlite3.Error` if the file is damaged, which `clear` mends."""
    if not (home / _FILE).exists():
        return Log([], {})
    with _opened(home) as db:
        latest = db.execute("SELECT at, part, message FROM latest ORDER BY n DESC")
        totals = db.execute("SELECT * FROM totals ORDER BY count DESC, part")
        return Log([Failure(*row) for row in latest], dict(totals))


def clear(home: Path) -> None:
    (home / _FILE).unlink(missing_ok=True)


def describe(error: BaseException | str) -> str:
    """One short line, with no credential."""
    from circle_tui.checks import credentials

    said = str(error)[:10_000].encode(errors="replace").decode()
    # Scanned before it is cut, since half a credential is not recognised.
    if credentials.scan_text(said):
        said = _("(a message with a credential)")
    named = said if isinstance(error, str) else f"{type(error).__name__}: {said}"
    return " ".join(named.split()).removesuffix(":")[:MAX_MESSAGE]


@contextmanager
def _opened(home: Path) -> Iterator[sqlite3.Connection]:
    # The work that failed is waiting, so a busy log loses the line rather than hold it up.
    with closing(sqlite3.connect(home / _FILE, timeout=0.25)) as db, db:
        db.executescript("PRAGMA synchronous = OFF;" + _TABLES)
        yield db
