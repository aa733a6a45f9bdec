"""Erasing a personal space: first its rows, then the traces that they leave in the files.

Between the two steps the space is `purging`, and that survives a crash.
"""

import sqlalchemy as sa

from circle_tui.hub import schema
from circle_tui.hub.database import Database
from circle_tui.hub.packs import schema as packs
from circle_tui.hub.schema import operations, ours, same, spaces
from circle_tui.hub.space import Space
from circle_tui.hub.team import schema as team

PERSONAL = (
    schema.citations,
    schema.clients,
    schema.closure,
    schema.commits,
    schema.confirmations,
    schema.findings,
    schema.folders,
    schema.heads,
    schema.holds,
    schema.objects,
    schema.sessions,
    packs.inputs,
    packs.parts,
    packs.reviewers,
    packs.runs,
    packs.versions,
    team.indexed,
    team.opened,
    team.terms,
)
_ERASE = [
    *(table.delete().where(ours(table)) for table in PERSONAL),
    operations.delete().where(ours(operations), operations.c.route != "mode"),
]
_PURGING = sa.select(spaces.c.id.label("owner"), spaces.c.epoch.label("erased")).where(
    spaces.c.purging
)
_PURGED = (
    spaces.update()
    .where(same(spaces.c.id, "owner"), same(spaces.c.epoch, "erased"))
    .values(purging=False)
)


def erase(space: Space) -> None:
    for statement in _ERASE:
        space.run(statement)
    space.snapshot = space.last_synced_at = None
    space.generation = 0
    space.purging = True


def finish_purges(database: Database, *, patient: bool) -> None:
    """Complete every purge under way, if that can be done now."""
    if not database.scrubbing.acquire(blocking=patient):
        return
    try:
        with database.reading() as connection:
            erased = [row._asdict() for row in connection.execute(_PURGING)]
        if erased and database.scrub(patient=patient):
            with database.writing() as connection:
                connection.execute(_PURGED, erased)
    finally:
        database.scrubbing.release()
