"""Items and changes as lines of text."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import click

from circle_tui.cli.common import emit
from circle_tui.i18n import _
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.naming import word


def line(item: Item, caveat: str | None = None) -> str:
    """A caveat takes the place of the status."""
    status = caveat or _status(item)
    if item.kind == "entry":
        return f"{item.path}  {item.label}  [{status}]  {item.id}"
    return f"{_path(item)}  [{status}]" if status else _path(item)


def row(item: Item, caveat: str | None = None) -> list[str]:
    """What names it, an entry's statement, and its status."""
    named = [item.id, item.label] if item.kind == "entry" else [_path(item), ""]
    return [*named, caveat or _status(item)]


def _path(item: Item) -> str:
    return item.path.rstrip("/") + "/" if item.kind == "folder" else item.path


def _status(item: Item) -> str:
    if item.lifecycle != "current":
        return word(item.lifecycle)
    if item.reason:
        return f"{word(item.status)}: {word(item.reason)}"
    return "" if item.status == "current" else word(item.status)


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
