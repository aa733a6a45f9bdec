"""Items and changes as lines of text."""

from collections.abc import Iterable
from datetime import UTC, datetime

import click

from circle_tui.cli.common import emit
from circle_tui.i18n import _
from circle_tui.services.browse import Item


def line(item: Item) -> str:
    if item.kind == "entry":
        status = f"{item.status}: {item.reason.replace('_', ' ')}" if item.reason else item.status
        return f"{item.path}  {item.label}  [{status}]  {item.id}"
    path = item.path.rstrip("/") + "/" if item.kind == "folder" else item.path
    return path if item.status == "current" else f"{path}  [{item.status}]"


def emit_item(item: Item) -> None:
    emit(item.json(), line(item))


def emit_items(found: list[Item]) -> None:
    emit([item.json() for item in found], "\n".join(map(line, found)))


def iso(at: float | None) -> str | None:
    return None if at is None else f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def when(at: float | None) -> str:
    return _("unknown") if at is None else f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


def pairs(ctx: click.Context, option: click.Parameter, given: Iterable[str]) -> dict[str, str]:
    """The callback of a repeated NAME=VALUE option."""
    if not all("=" in pair for pair in given):
        raise click.BadParameter(_("write it as NAME=VALUE"))
    return dict(pair.split("=", 1) for pair in given)
