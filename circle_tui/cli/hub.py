"""`circle hub`: running a Hub and managing its users."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from circle_tui.cli.common import FOLDER, NamedPath, at_terminal, confirm, emit, json_option, tell
from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from circle_tui.hub.accounts import Role, User
    from circle_tui.hub.database import Database

FILE = NamedPath(dir_okay=False, path_type=Path)
MIB = click.IntRange(1, 2**40)


def _hub_options(command: Callable[..., None]) -> Callable[..., None]:
    data = click.option(
        "--data",
        required=True,
        type=FOLDER,
        envvar="CIRCLE_HUB_DATA",
        help="The Hub's data folder.",
    )
    database = click.option(
        "--database",
        metavar="URL",
        envvar="CIRCLE_HUB_DATABASE",
        help="A postgresql:// or sqlite:/// URL, instead of the file in that folder.",
    )
    return data(database(json_option(command)))


@contextmanager
def _existing(data: Path, url: str | None) -> Iterator["Database"]:
    """A mistyped folder must not pass for an empty Hub, least of all in a backup."""
    from circle_tui.hub.database import FILE_NAME, Database

    if url is None and not (data / FILE_NAME).exists():
        raise CircleError(
            "HUB_NOT_FOUND",
            _("There is no Hub in {path}.").format(path=data),
            _("Check --data, and give --database if the Hub has one."),
        )
    with closing(Database(data, url)) as opened:
        yield opened


@contextmanager
def _changing(data: Path, url: str | None) -> Iterator["Connection"]:
    with _existing(data, url) as opened, opened.writing() as connection:
        yield connection


def _host_names(ctx: click.Context, option: click.Parameter, names: list[str]) -> frozenset[str]:
    if not all(re.fullmatch(r"[A-Za-z0-9._-]+", name) for name in names):
        raise click.BadParameter(_("Give only a host name in ASCII, as in hub.example.com."))
    return frozenset(name.lower().rstrip(".") for name in names)


@click.group()
def hub() -> None:
    """Run the server that keeps your machines in step."""


@hub.command()
@_hub_options
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8470,
    show_default=True,
    help="0: any free one.",
)
@click.option(
    "--workers", type=click.IntRange(1), default=1, show_default=True, help="How many processes."
)
@click.option(
    "--capacity",
    type=MIB,
    default=1024,
    show_default=True,
    metavar="MIB",
    help="Room for each account, history included.",
)
@click.option(
    "--rate",
    type=click.IntRange(1),
    default=60_000,
    show_default=True,
    metavar="N",
    help="Requests a minute for each account.",
)
@click.option(
    "--name",
    "names",
    multiple=True,
    callback=_host_names,
    metavar="HOST",
    help="A host name under which clients reach the Hub. May be repeated.",
)
def serve(
    data: Path,
    database: str | None,
    host: str,
    port: int,
    workers: int,
    capacity: int,
    rate: int,
    names: frozenset[str],
) -> None:
    """Serve until interrupted. Prints the URL when ready."""
    from circle_tui.hub import processes
    from circle_tui.hub.server import Hub, Settings

    settings = Settings(
        capacity_bytes=capacity << 20,
        requests_per_minute=rate,
        names=names,
        call_log=data / "calls.jsonl",
    )
    open_hub = partial(Hub, data, database=database, settings=settings)
    processes.serve(open_hub, host, port, workers, ready=lambda url: emit({"url": url}, url))


@hub.command()
@click.option("--last", type=click.IntRange(1, 2**31), metavar="N", help="Only the newest.")
@_hub_options
def audit(last: int | None, data: Path, database: str | None) -> None:
    """Show every share, grant, purge, ruling and admin command, oldest first."""
    from circle_tui.hub.audit import events

    with _existing(data, database) as opened, opened.reading() as connection:
        listed = list(events(connection, last))
    lines = ("  ".join(part or "-" for part in event) for event in listed)
    emit({"events": [event._asdict() for event in listed]}, "\n".join(lines))


@hub.command()
@click.argument("file", type=FILE)
@_hub_options
def backup(file: Path, data: Path, database: str | None) -> None:
    """Write the whole Hub, running or not, to a new FILE that restores to either database."""
    from circle_tui.hub.backup import back_up

    with _existing(data, database) as opened:
        rows = back_up(opened, file, time.time())
    emit({"file": str(file), "rows": rows}, _("Backed up to {path}.").format(path=file))


@hub.command()
@click.argument("file", type=FILE)
@_hub_options
def restore(file: Path, data: Path, database: str | None) -> None:
    """Fill a new data folder, or an empty database, from a backup."""
    from circle_tui.hub import backup
    from circle_tui.hub.database import Database

    with closing(Database(data, database)) as opened:
        rows = backup.restore(opened, file, data, time.time())
    emit({"file": str(file), "rows": rows}, _("Restored from {path}.").format(path=file))


@hub.group()
def user() -> None:
    """Accounts, with their roles, quotas, passwords and tokens."""


@user.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="May rule on disputes. Reads no one else's space.")
@_hub_options
def add(name: str, admin: bool, data: Path, database: str | None) -> None:
    """Create an account and print its token."""
    from circle_tui.hub.server import Hub

    with closing(Hub(data, database=database)) as opened:
        _show_token(name, opened.add_user(name, admin=admin))


@user.command()
@click.argument("name")
@_hub_options
def token(name: str, data: Path, database: str | None) -> None:
    """Print a further token for an account. Its other tokens stay valid."""
    from circle_tui.hub.server import Hub

    with closing(Hub(data, database=database)) as opened:
        _show_token(name, opened.add_token(name))


@user.command()
@click.argument("name")
@_hub_options
def password(name: str, data: Path, database: str | None) -> None:
    """Set the password for the Hub's pages, typed or piped in. Ends the account's sign-ins."""
    from circle_tui.hub import accounts, audit, passwords

    with _existing(data, database) as opened:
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
@_hub_options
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
@_hub_options
def role(name: str, role: "Role", data: Path, database: str | None) -> None:
    """Make an account a member or an admin. Neither can read another's space."""
    from circle_tui.hub import admin

    with _changing(data, database) as connection:
        admin.set_role(connection, name, role, time.time())
    told = _("{name} is now an admin.") if role == "admin" else _("{name} is now a member.")
    emit({"name": name, "role": role}, told.format(name=name))


@user.command()
@click.argument("name")
@_hub_options
def disable(name: str, data: Path, database: str | None) -> None:
    """Shut an account out, keeping its content, tokens and password."""
    from circle_tui.hub import admin

    with _changing(data, database) as connection:
        admin.set_disabled(connection, name, True, time.time())
    emit({"name": name, "disabled": True}, _("{name} is disabled.").format(name=name))


@user.command()
@click.argument("name")
@_hub_options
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
@_hub_options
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
@_hub_options
def remove(name: str, yes: bool, data: Path, database: str | None) -> None:
    """Erase an account and its personal space for good. What it gave the team stays."""
    from circle_tui.hub import accounts, admin

    with _existing(data, database) as opened:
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
@_hub_options
def list_(data: Path, database: str | None) -> None:
    """List the accounts, each with its tokens and sign-ins."""
    from circle_tui.hub import accounts

    with _existing(data, database) as opened, opened.reading() as connection:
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
