"""`circle hub`: running a Hub and adding its users."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from circle_tui.cli.common import FOLDER, emit, json_option, tell
from circle_tui.i18n import _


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
    """Accounts and their tokens."""


@user.command()
@click.argument("name")
@_hub_options
def add(name: str, data: Path, database: str | None) -> None:
    """Create an account and print its token."""
    from circle_tui.hub.server import Hub

    with closing(Hub(data, database=database)) as opened:
        _show_token(name, opened.add_user(name))


@user.command()
@click.argument("name")
@_hub_options
def token(name: str, data: Path, database: str | None) -> None:
    """Print a further token for an account. Its other tokens stay valid."""
    from circle_tui.hub.server import Hub

    with closing(Hub(data, database=database)) as opened:
        _show_token(name, opened.add_token(name))


def _show_token(name: str, token: str) -> None:
    emit({"name": name, "token": token}, token)
    tell(_("This token is shown only once. Give it to `circle connect URL --token-stdin`."))
