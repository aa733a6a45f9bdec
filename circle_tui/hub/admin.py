"""Changing an account's standing. Each change holds from the next request, and is recorded."""

import sqlalchemy as sa

from circle_tui.hub import audit, purge
from circle_tui.hub.accounts import Role, named
from circle_tui.hub.database import Database
from circle_tui.hub.packs.schema import assignments, reviewers
from circle_tui.hub.schema import accounts, grants, spaces
from circle_tui.hub.settings import Settings
from circle_tui.hub.space import Space, lock_named
from circle_tui.hub.team import schema as team
from circle_tui.hub.team.names import PEOPLE, TEAM, Person

# Rows outside an account's space that are there only for that person.
_FOR_ONE = (
    team.messages.c.recipient,
    team.opened.c.reader,
    team.replies.c.caller,
    assignments.c.member,
    reviewers.c.member,
)


def set_role(connection: sa.Connection, name: str, role: Role, now: float) -> None:
    _change(connection, name, now, f"make-{role}", role=role)


def set_disabled(connection: sa.Connection, name: str, disabled: bool, now: float) -> None:
    _change(connection, name, now, "disable" if disabled else "enable", disabled=disabled)


def set_quota(connection: sa.Connection, name: str, quota: int | None, now: float) -> None:
    account = named(connection, name)
    connection.execute(spaces.update().where(spaces.c.id == account.space).values(quota=quota))
    audit.record(connection, now, None, "quota", f"{account.name}: {quota or 'default'}")


def remove(database: Database, name: str, now: float) -> bool:
    """Purge the account and free its name. False if traces in the files have yet to go.

    Its row stays, nameless and shut, since what it gave the team still refers to it.
    """
    with database.writing() as connection:
        account = named(connection, name)
        space = Space(connection, account.space, Settings(), now, lock=True)
        purge.erase(space)
        space.mode, space.used_bytes = "local", 0  # which also stops a request under way
        space.save()
        connection.execute(grants.delete().where(grants.c.account == account.id))
        lock_named(connection, TEAM)
        person = Person.of(connection.execute(PEOPLE.where(accounts.c.id == account.id)).one())
        for column in _FOR_ONE:
            connection.execute(column.table.delete().where(column == person.id))
        gone = {"name": f"removed-{person.id}", "password": None, "role": "member"}
        _change(connection, name, now, "remove", disabled=True, removed=True, **gone)
    purge.finish_purges(database, patient=True)
    with database.reading() as connection:
        return not Space(connection, account.space, Settings(), now, lock=False).purging


def _change(connection: sa.Connection, who: str, now: float, action: str, **values: object) -> None:
    account = named(connection, who)
    connection.execute(accounts.update().where(accounts.c.id == account.id).values(values))
    audit.record(connection, now, None, action, account.name)
