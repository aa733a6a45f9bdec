"""`circle hub user`: a Hub's accounts."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from circle_tui.cli.common import at_terminal, confirm, emit, tell
from circle_tui.cli.hub_data import MIB, existing, hub_options
from circle_tui.i18n import _, ngettext

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from circle_tui.hub.accounts import Role, User


@contextmanager
def _changing(data: Path, url: str | None) -> Iterator["Connection"]:
    with existing(data, url) as opened, opened.writing() as connection:
        yield connection


@click.group()
def user() -> None:
    """Accounts, with their roles, quotas, passwords and tokens."""


@user.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="May rule on disputes. Reads no one else's space.")
@hub_options
def add(name: str, admin: bool, data: Path, database: str | None) -> None:
    """Create an account and print its token."""
    from circle_tui.hub.server import Hub

    with closing(Hub(data, database=database)) as opened:
        _show_token(name, opened.add_user(name, admin=admin))


@user.command()
@click.argument("name")
@hub_options
def token(name: str, data: Path, database: str | None) -> None:
    """Print a further token for an account. Its other tokens stay valid."""
    from circle_tui.hub.server import Hub

    with closing(Hub(data, database=database)) as opened:
        _show_token(name, opened.add_token(name))


@user.command()
@click.argument("name")
@hub_options
def password(name: str, data: Path, database: str | None) -> None:
    """Set the password for the Hub's pages, typed or piped in. Ends the account's sign-ins."""
    from circle_tui.hub import accounts, audit, passwords

    with existing(data, database) as opened:
        with opened.reading() as connection:
            accounts.named(connection, name)
        ended = passwords.change(opened, name, _new_password())
        with opened.writing() as connection:
            audit.record(connection, time.time(), None, "password", name)
    told = _("{name} can now sign in with that password.").format(name=name)
    if ended:
        told += " " + ngettext("{n} sign-in was ended.", "{n} sign-ins were ended.", ended).format(
            n=ended
        )
    emit({"name": name, "revoked": ended}, told)


@user.command()
@click.argument("name")
@click.argument("id", required=False)
@hub_options
def revoke(name: str, id: str | None, data: Path, database: str | None) -> None:
    """Shut out all tokens and sign-ins of an account, or the one with this ID."""
    from circle_tui.hub import accounts, audit

    with _changing(data, database) as connection:
        ended = accounts.revoke(connection, name, id)
        audit.record(connection, time.time(), None, "revoke", f"{name}: {id or 'all'}")
    told = ngettext("Revoked {n} token or sign-in.", "Revoked {n} tokens and sign-ins.", ended)
    emit({"name": name, "revoked": ended}, told.format(n=ended))


@user.command()
@click.argument("name")
@click.argument("role", type=click.Choice(["member", "admin"]))
@hub_options
def role(name: str, role: "Role", data: Path, database: str | None) -> None:
    """Make an account a member or an admin. Neither can read another's space."""
    from circle_tui.hub import admin

    with _changing(data, database) as connection:
        admin.set_role(connection, name, role, time.time())
    told = _("{name} is now an admin.") if role == "admin" else _("{name} is now a member.")
    emit({"name": name, "role": role}, told.format(name=name))


@user.command()
@click.argument("name")
@hub_options
def disable(name: str, data: Path, database: str | None) -> None:
    """Shut an account out, keeping its content, tokens and password."""
    from circle_tui.hub import admin

    with _changing(data, database) as connection:
        admin.set_disabled(connection, name, True, time.time())
    emit({"name": name, "disabled": True}, _("{name} is disabled.").format(name=name))


@user.command()
@click.argument("name")
@hub_options
def enable(name: str, data: Path, database: str | None) -> None:
    """Let a disabled account in again."""
    from circle_tui.hub import admin

    with _changing(data, database) as connection:
        admin.set_disabled(connection, name, False, time.time())
    emit({"name": name, "disabled": False}, _("{name} is enabled.").format(name=name))


@user.command()
@click.argument("name")
@click.argument("mib", type=MIB, required=False)
@click.option("--default", is_flag=True, help="Go back to the --capacity of `serve`.")
@hub_options
def quota(name: str, mib: int | None, default: bool, data: Path, database: str | None) -> None:
    """Set the room for one account, history included. Nothing is deleted to fit."""
    from circle_tui.hub import admin

    if default == (mib is not None):
        raise click.UsageError(_("Give either MIB or --default."))
    size = mib and mib << 20
    with _changing(data, database) as connection:
        admin.set_quota(connection, name, size, time.time())
    told = _("{name} has room for {n:,} MiB.") if mib else _("{name} has the usual room.")
    emit({"name": name, "quota": size}, told.format(name=name, n=mib))


@user.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
@hub_options
def remove(name: str, yes: bool, data: Path, database: str | None) -> None:
    """Erase an account and its personal space for good. What it gave the team stays."""
    from circle_tui.hub import accounts, admin

    with existing(data, database) as opened:
        with opened.reading() as connection:
            accounts.named(connection, name)
        if not yes:
            what = _("This erases {name} and their personal space. It cannot be undone.")
            confirm(what.format(name=name), _("Remove the account?"))
        purged = admin.remove(opened, name, time.time())
    if not purged:
        tell(_("The database was busy, so its files keep traces until the next purge or start."))
    emit({"name": name, "purged": purged}, _("{name} is removed.").format(name=name))


@user.command("list")
@hub_options
def list_(data: Path, database: str | None) -> None:
    """List the accounts, each with its tokens and sign-ins."""
    from circle_tui.hub import accounts

    with existing(data, database) as opened, opened.reading() as connection:
        users = accounts.users(connection, time.time())
    lines = []
    for one in users:
        lines.append(_standing(one))
        lines += [
            f"  {id}  {created_at[:10]}  "
            + (_("sign-in: {program}").format(program=label) if label else _("token"))
            for id, label, created_at in one.grants
        ]
    listed = [
        one._asdict() | {"grants": [grant._asdict() for grant in one.grants]} for one in users
    ]
    emit({"users": listed}, "\n".join(lines) or _("There are no users yet."))


def _standing(user: "User") -> str:
    remarks = [
        user.role == "admin" and _("admin"),
        user.disabled and _("disabled"),
        not user.has_password and _("no password"),
        user.quota
        and _("{used:,.1f} of {quota:,} MiB").format(
            used=user.used_bytes / 2**20, quota=user.quota >> 20
        ),
    ]
    told = ", ".join(remark for remark in remarks if isinstance(remark, str))
    return f"{user.name} ({told})" if told else user.name


def _new_password() -> str:
    if at_terminal():
        return str(click.prompt(_("Password"), hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.buffer.read(10_000).decode("utf-8-sig", "surrogateescape").rstrip("\r\n")


def _show_token(name: str, token: str) -> None:
    emit({"name": name, "token": token}, token)
    tell(_("This token is shown only once. Give it to `circle connect URL --token-stdin`."))
