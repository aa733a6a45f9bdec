"""What the `circle hub` commands share: naming a Hub's database, and opening it."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from circle_tui.cli.common import FOLDER, json_option
from circle_tui.errors import CircleError
from circle_tui.i18n import _

if TYPE_CHECKING:
    from circle_tui.hub.database import Database

MIB = click.IntRange(1, 2**40)


def hub_options(command: Callable[..., None]) -> Callable[..., None]:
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
def existing(data: Path, url: str | None) -> Iterator["Database"]:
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
