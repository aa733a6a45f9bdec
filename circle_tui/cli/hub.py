"""`circle hub`: running a Hub and managing its users."""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from circle_tui.cli.common import FOLDER, at_terminal, emit, json_option, tell
from circle_tui.i18n import _, ngettext


def _hub_options(command: Callable[..., None]) -> Callable[..., None]:
    data = click.option(
        "--data",
        required=True,
        type=FOLDER,
        help="The Hub's data folder.",
    )
    database = click.option(
        "--database", metavar="URL", help="A sqlite:/// URL, instead of the file in that folder."
    )
    return data(database(json_option(command)))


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
    type=click.IntRange(1),
    default=1024,
    show_default=True,
    metavar="MIB",
    help="Room for each account, history included.",
)
def serve(
    data: Path, database: str | None, host: str, port: int, workers: int, capacity: int
) -> None:
    """Serve until interrupted. Prints the URL when ready."""
    from circle_tui.hub import processes
    from circle_tui.hub.server import Hub, Settings

    open_hub = partial(
        Hub, data, database=database, settings=Settings(capacity_bytes=capacity << 20)
    )
    processes.serve(open_hub, host, port, workers, ready=lambda url: emit({"url": url}, url))


@hub.group()
def user() -> None:
    """Accounts, their passwords and their tokens."""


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
    from circle_tui.hub import accounts, passwords
    from circle_tui.hub.database import Database

    with closing(Database(data, database)) as opened:
        with opened.reading() as connection:
            accounts.named(connection, name)
        ended = passwords.change(opened, name, _new_password())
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
    from circle_tui.hub import accounts
    from circle_tui.hub.database import Database

    with closing(Database(data, database)) as opened, opened.writing() as connection:
        ended = accounts.revoke(connection, name, id)
    told = ngettext("Revoked {n} token or sign-in.", "Revoked {n} tokens and sign-ins.", ended)
    emit({"name": name, "revoked": ended}, told.format(n=ended))


@user.command("list")
@_hub_options
def list_(data: Path, database: str | None) -> None:
    """List the accounts, each with its tokens and sign-ins."""
    from circle_tui.hub import accounts
    from circle_tui.hub.database import Database

    with closing(Database(data, database)) as opened, opened.reading() as connection:
        users = accounts.users(connection, time.time())
    lines = []
    for name, has_password, grants in users:
        lines.append(name if has_password else _("{name} (no password)").format(name=name))
        lines += [
            f"  {id}  {created_at[:10]}  "
            + (_("sign-in: {program}").format(program=label) if label else _("token"))
            for id, label, created_at in grants
        ]
    listed = [
        one._asdict() | {"grants": [grant._asdict() for grant in one.grants]} for one in users
    ]
    emit({"users": listed}, "\n".join(lines) or _("There are no users yet."))


def _new_password() -> str:
    if at_terminal():
        return str(click.prompt(_("Password"), hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.buffer.read(10_000).decode("utf-8-sig", "surrogateescape").rstrip("\r\n")


def _show_token(name: str, token: str) -> None:
    emit({"name": name, "token": token}, token)
    tell(_("This token is shown only once. Give it to `circle connect URL --token-stdin`."))
