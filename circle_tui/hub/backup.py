"""Backing up and restoring. A backup is a Hub's SQLite file, whichever database it came from.

Tables are read from the database itself, so none can be forgotten here.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from circle_tui.errors import CircleError
from circle_tui.hub import audit, schema
from circle_tui.hub.database import FILE_NAME, Database
from circle_tui.hub.space import timestamp
from circle_tui.i18n import _

_ROWS = 32  # at a time; one may hold 8 MiB


def back_up(database: Database, file: Path, now: float) -> int:
    """Write the Hub as it is at one moment, and return the number of rows."""
    if os.path.lexists(file):
        raise CircleError(
            "HUB_BACKUP_EXISTS",
            _("{path} exists already.").format(path=file),
            _("It was left as it is. Choose another name."),
        )
    with _scratch(file.parent, file) as folder:
        with (
            closing(Database(folder)) as copy,
            copy.reshaping() as target,
            database.reading() as source,
        ):
            rows = _copy(source, target)
        (folder / FILE_NAME).rename(file)  # so that a file of this name is always whole
    with database.writing() as connection:
        audit.record(connection, now, None, "backup", ascii(file.name)[1:-1])
    return rows


def restore(database: Database, file: Path, data: Path, now: float) -> int:
    """Fill an unused Hub, wholly or not at all, and return the number of rows."""
    with _scratch(data, file) as folder:
        shutil.copyfile(file, folder / FILE_NAME)  # an older backup is migrated as it is opened
        with closing(_opened(folder, file)) as copy, copy.reading() as source:
            if source.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                raise _not_a_backup(file)
            with database.reshaping() as target:
                if target.execute(schema.audit.select().limit(1)).first():
                    raise CircleError(
                        "HUB_NOT_EMPTY",
                        _("This Hub has been used, and a restore replaces nothing."),
                        _("Restore to a new data folder, or an empty database."),
                    )
                return _restore(source, target, file, now)


def _restore(source: sa.Connection, target: sa.Connection, file: Path, now: float) -> int:
    rows = _copy(source, target)
    # The id is given, as PostgreSQL's counter catches up only when the transaction ends.
    last = target.scalar(sa.select(sa.func.max(schema.audit.c.id))) or 0
    event = audit.Event(timestamp(now), None, "restore", ascii(file.name)[1:-1])
    target.execute(schema.audit.insert().values(id=last + 1, **event._asdict()))
    return rows


def tables(connection: sa.Connection) -> list[sa.Table]:
    """All that hold the Hub's rows, each after those that it refers to."""
    found = sa.MetaData()
    sa.event.listen(found, "column_reflect", _keep_nulls)
    found.reflect(connection)
    return [table for table in found.sorted_tables if table.name != schema.VERSION_TABLE]


def _keep_nulls(inspector: object, table: object, column: dict[str, Any]) -> None:
    if isinstance(column["type"], sa.JSON):
        column["type"].none_as_null = True


def _copy(source: sa.Connection, target: sa.Connection) -> int:
    theirs, ours, count = {table.name: table for table in tables(source)}, tables(target), 0
    for table in reversed(ours):
        if table.name != schema.audit.name:
            target.execute(table.delete())  # what a migration or a first start put there
    for table in ours:
        everything = theirs[table.name].select().execution_options(yield_per=_ROWS)
        for rows in source.execute(everything).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
            count += len(rows)
    return count


def _opened(folder: Path, file: Path) -> Database:
    if not file.stat().st_size:  # SQLite would take it for a new database
        raise _not_a_backup(file)
    try:
        return Database(folder)
    except CircleError as error:
        raise _not_a_backup(file) from error


def _not_a_backup(file: Path) -> CircleError:
    return CircleError(
        "HUB_BACKUP_UNUSABLE",
        _("{path} is damaged, from a newer Circle, or not a Hub's backup.").format(path=file),
        _("Nothing was restored. Give a file that `circle hub backup` wrote."),
    )


@contextmanager
def _scratch(parent: Path, file: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".circle-", dir=parent) as folder:
            yield Path(folder)
    except (OSError, sa.exc.DBAPIError) as error:
        cause = error.strerror if isinstance(error, OSError) else error.orig
        raise CircleError(
            "HUB_COPY_FAILED",
            _("Copying {path} failed: {cause}.").format(path=file, cause=cause),
            _("Nothing was changed. Check the path, its permissions and the free space."),
        ) from error
