"""Searching and reading for an agent: short, paged, and labelled with what it must know."""

from pathlib import Path
from typing import Any

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import browse, evidence, search
from circle_tui.services.addresses import address
from circle_tui.services.browse import Item
from circle_tui.services.home import Home, reads, writes
from circle_tui.store.db import Db

PAGE_CHARACTERS = 8000


async def find(
    home: Home, project: Path, query: str, filters: search.Filters, limit: int, cursor: str
) -> dict[str, Any]:
    offset = _offset(cursor)
    found = await search.search(home, query, filters, limit=limit, offset=offset)
    hits = [hit for hit in found.hits if hit.item.status != "disabled"]
    caveats = await evidence.caveats(home, [hit.item for hit in hits], project)
    results = [_members(hit.item, caveats) | {"snippet": hit.snippet.text} for hit in hits]
    reply = {"results": results, "next": str(offset + limit) if found.more else None}
    return reply | ({"left_out_in_conflict": found.left_out} if found.left_out else {})


async def read(home: Home, project: Path, ref: str, cursor: str) -> dict[str, Any]:
    """A folder reads as the list of what is in it, and an entry with its quotations."""
    document = await browse.read(home, ref)
    item, text = document.item, document.text
    if item.status == "disabled":
        raise CircleError("disabled", _("The person has disabled this memory."))
    if item.kind == "folder":
        text = "\n".join(_listed(inside) for inside in await browse.ls(home, item.id))
    for quotation in document.quotations:
        source = f"{quotation.source.label} {address(quotation.source)}" if quotation.source else ""
        text += "\n\n> " + quotation.text.replace("\n", "\n> ") + f"\n{source}".rstrip()
    caveats = await evidence.caveats(home, [item], project)
    if document.revision != item.revision:
        caveats[item.id] = _("This is an earlier version; `address` is the current one.")
    elif item.conflict and item.kind != "entry":
        caveats[item.id] = _("It is in conflict; this is only one of its versions.")
    start = _offset(cursor)
    end = start + PAGE_CHARACTERS
    if end < len(text):
        end = text.rfind("\n", end - PAGE_CHARACTERS // 4, end) + 1 or end
    page = {"text": text[start:end], "next": str(end) if end < len(text) else None}
    return _members(item, caveats) | page


@writes
def refresh(db: Db) -> None:
    """Let sessions that are under way get today's context, the next time they ask."""
    db.set_fact("context_refreshed", (db.fact("context_refreshed") or 0) + 1)


@reads
def refreshed(db: Db) -> int:
    """A number that `refresh` raises."""
    return db.fact("context_refreshed") or 0


def _members(item: Item, caveats: dict[str, str]) -> dict[str, Any]:
    caveat = {"caveat": caveats[item.id]} if item.id in caveats else {}
    return item.json() | {"address": address(item)} | caveat


def _listed(item: Item) -> str:
    if item.kind == "entry":
        return f"{item.label} [{item.status}] {address(item)}"
    return item.path + "/" * (item.kind == "folder")


def _offset(cursor: str) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise CircleError("bad_cursor", _("That is no cursor."), _("Pass `next` as it was given."))
    return int(cursor or 0)
