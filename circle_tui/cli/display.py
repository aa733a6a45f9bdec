"""Items and changes as lines of text."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import click

from circle_tui.cli.common import emit
from circle_tui.i18n import _
from circle_tui.services.browse import Item


def line(item: Item, caveat: str | None = None) -> str:
    """A caveat takes the place of the status."""
    status = f"{item.status}: {item.reason.replace('_', ' ')}" if item.reason else item.status
    status = caveat or (status if item.lifecycle == "current" else item.lifecycle)
    if item.kind == "entry":
        return f"{item.path}  {item.label}  [{status}]  {item.id}"
    path = item.path.rstrip("/") + "/" if item.kind == "folder" else item.path
    return path if status == "current" else f"{path}  [{status}]"


def current_folder() -> Path | None:
    """None if it has been removed."""
    try:
        return Path.cwd()
    except OSError:
        return None


def emit_item(item: Item) -> None:
    emit(item.json(), line(item))


def iso(at: float | None) -> str | None:
    return None if at is None else f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def when(at: float | None) -> str:
    return _("unknown") if at is None else f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


def pairs(ctx: click.Context, option: click.Parameter, given: Iterable[str]) -> dict[str, str]:
    """The callback of a repeated NAME=VALUE option."""
    if not all("=" in pair for pair in given):
        raise click.BadParameter(_("write it as NAME=VALUE"))
    return dict(pair.split("=", 1) for pair in given)
