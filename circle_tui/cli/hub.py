"""`circle hub`: running a Hub, and backing it up."""

import re
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from circle_tui.cli.common import NamedPath, emit
from circle_tui.cli.hub_data import MIB, existing, hub_options
from circle_tui.cli.hub_users import user
from circle_tui.i18n import _

FILE = NamedPath(dir_okay=False, path_type=Path)


def _host_names(ctx: click.Context, option: click.Parameter, names: list[str]) -> frozenset[str]:
    if not all(re.fullmatch(r"[A-Za-z0-9._-]+", name) for name in names):
        raise click.BadParameter(_("Give only a host name in ASCII, as in hub.example.com."))
    return frozenset(name.lower().rstrip(".") for name in names)


@click.group()
def hub() -> None:
    """Run the server that keeps your machines in step."""


@hub.command()
@hub_options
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
@hub_options
def audit(last: int | None, data: Path, database: str | None) -> None:
    """Show every share, grant, purge, ruling and admin command, oldest first."""
    from circle_tui.hub.audit import events

    with existing(data, database) as opened, opened.reading() as connection:
        listed = list(events(connection, last))
    lines = ("  ".join(part or "-" for part in event) for event in listed)
    emit({"events": [event._asdict() for event in listed]}, "\n".join(lines))


@hub.command()
@click.argument("file", type=FILE)
@hub_options
def backup(file: Path, data: Path, database: str | None) -> None:
    """Write the whole Hub, running or not, to a new FILE that restores to either database."""
    from circle_tui.hub.backup import back_up

    with existing(data, database) as opened:
        rows = back_up(opened, file, time.time())
    emit({"file": str(file), "rows": rows}, _("Backed up to {path}.").format(path=file))


@hub.command()
@click.argument("file", type=FILE)
@hub_options
def restore(file: Path, data: Path, database: str | None) -> None:
    """Fill a new data folder, or an empty database, from a backup."""
    from circle_tui.hub import backup
    from circle_tui.hub.database import Database

    with closing(Database(data, database)) as opened:
        rows = backup.restore(opened, file, data, time.time())
    emit({"file": str(file), "rows": rows}, _("Restored from {path}.").format(path=file))


hub.add_command(user)
