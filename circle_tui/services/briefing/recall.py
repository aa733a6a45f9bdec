"""Searching and reading for an agent: short, paged, and labelled with what it must know."""

from pathlib import Path
from typing import Any, Literal

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.search import spans
from circle_tui.services.home import Home, reads, writes
from circle_tui.services.knowledge import browse, evidence, projects, search
from circle_tui.services.knowledge.addresses import HUB_ADDRESS, address, is_address
from circle_tui.services.knowledge.browse import Item
from circle_tui.services.knowledge.filing import belongs, filed_under
from circle_tui.services.knowledge.labels import members as marks_of
from circle_tui.store import items
from circle_tui.store.db import Db

PAGE_CHARACTERS = 8000
PAGE_ITEMS = 500
SNIPPET_CHARACTERS = 300


async def find(
    home: Home, project: Path, query: str, filters: search.Filters, limit: int, cursor: str
) -> dict[str, Any]:
    offset = _offset(cursor)
    found = await search.search(home, query, filters, limit=limit, offset=offset, wait=False)
    hits = [hit for hit in found.hits if _is_offered(hit.item, project)]
    caveats = await evidence.caveats(home, [hit.item for hit in hits], project)
    results = [_members(hit.item, caveats) | hit.json() for hit in hits]
    reply = {"results": results, "next": str(offset + limit) if found.more else None}
    more = {
        "left_out_in_conflict": found.left_out,
        "searched_instead": found.instead,
        "notice": found.notice,
    }
    return reply | {name: value for name, value in more.items() if value}


async def find_on_hub(
    home: Home, query: str, scope: Literal["team", "shared"], limit: int, cursor: str
) -> dict[str, Any]:
    from circle_tui.services.remote import team

    offset = _offset(cursor)
    found, more = await team.search(home, query, scope, limit=limit, offset=offset)
    results = [each.json() | {"snippet": each.text[:SNIPPET_CHARACTERS]} for each in found]
    return {"results": results, "next": str(offset + limit) if more else None}


async def read(home: Home, project: Path, ref: str, cursor: str) -> dict[str, Any]:
    """A folder reads as the list of what is in it, and an entry with its quotations."""
    if HUB_ADDRESS.fullmatch(ref):
        from circle_tui.services.remote import team

        remote = await team.read(home, ref)
        if remote.memory and remote.memory.space != "team":
            message = _("An agent gets no memory from the Hub but the team's.")
            raise CircleError("withheld", message, _("The user can see it in Circle."))
        return remote.json() | _page(remote.whole, cursor)
    await browse.get(home, ref, trash=is_address(ref))  # only an address reaches into the trash
    document = await browse.read(home, ref)
    item, text = document.item, document.text
    if not _is_offered(item, project):
        message = _("This memory is disabled, deleted, in conflict or for another project.")
        raise CircleError("withheld", message, _("The user can see it in Circle."))
    part = {}
    if span := spans.in_address(ref):
        text = span.of(text)
        note = _("This is one passage. Read {address} for the whole.")
        part = {"passage": ref, "note": note.format(address=document.address)}
    for quotation in document.quotations:
        source = f"{quotation.source.label} {address(quotation.source)}" if quotation.source else ""
        text += "\n\n> " + quotation.text.replace("\n", "\n> ") + f"\n{source}".rstrip()
    caveats = await evidence.caveats(home, [item], project)
    if item.conflict and item.kind != "entry":
        caveats[item.id] = _("It is in conflict; this is only one of its versions.")
    elif document.revision != item.revision:
        earlier = _("This is an earlier version; `address` is the latest one.")
        caveats[item.id] = f"{earlier} ({caveats[item.id]})" if item.id in caveats else earlier
    if item.kind == "folder":
        page = await home.store.read(_listing, item, project, _offset(cursor))
    else:
        page = _page(text, cursor)
    return _members(item, caveats) | await marks_of(home, item) | part | page


def _listing(db: Db, folder: Item, project: Path, start: int) -> dict[str, Any]:
    """Its cursor counts items, so that a page costs the same in a folder of any size."""
    inside = items.children(db, folder.id, PAGE_ITEMS + 1, start)
    labels = evidence.caveats_in(db, inside, project)
    lines, room = list[str](), PAGE_CHARACTERS
    for n, each in enumerate(inside):
        line = _listed(each, labels.get(each.id))[: PAGE_CHARACTERS - 1]
        if n == PAGE_ITEMS or len(line) >= room:
            return {"text": "\n".join(lines) + "\n" * bool(lines), "next": str(start + n)}
        if _is_offered(each, project):
            lines.append(line)
            room -= len(line) + 1
    return {"text": "\n".join(lines), "next": None}


def _page(text: str, cursor: str) -> dict[str, Any]:
    start = _offset(cursor)
    end = start + PAGE_CHARACTERS
    if end < len(text):
        end = text.rfind("\n", end - PAGE_CHARACTERS // 4, end) + 1 or end
    return {"text": text[start:end], "next": str(end) if end < len(text) else None}


def within_reach(here: Path, named: str) -> Path:
    """The top of the project that an agent at `here` names: its own or, if it has none, any."""
    top, own = projects.top_of(here / named), projects.top_of(here)
    if top.is_relative_to(own):
        return top
    ours, theirs = projects.find(own), projects.find(top)
    if theirs and (not ours or ours.key == theirs.key):
        return top
    raise CircleError(
        "outside_project",
        _("That folder is not in this session's project."),
        _("Leave `project` out, or start the agent there."),
    )


def outdate(db: Db) -> None:
    """Let sessions that are under way get today's context, the next time they ask."""
    db.set_fact("context_refreshed", (db.fact("context_refreshed") or 0) + 1)


refresh = writes(outdate)


@reads
def refreshed(db: Db) -> int:
    """A number that `refresh` raises."""
    return db.fact("context_refreshed") or 0


def _members(item: Item, caveats: dict[str, str]) -> dict[str, Any]:
    caveat = {"caveat": caveats[item.id]} if item.id in caveats else {}
    return item.json() | {"address": address(item)} | caveat


def _is_offered(item: Item, project: Path) -> bool:
    """An agent finds only the memory that its session would load."""
    if item.kind != "memory":
        return True
    return item.status == "enabled" and (
        not filed_under(item) or belongs(item, projects.find(project))
    )


def _listed(item: Item, caveat: str | None) -> str:
    if item.kind == "entry":
        return f"{item.label} [{caveat or item.status}] {address(item)}"
    return item.path + "/" * (item.kind == "folder") + (f" [{caveat}]" if caveat else "")


def _offset(cursor: str) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise CircleError("bad_cursor", _("That is no cursor."), _("Pass `next` as it was given."))
    return int(cursor or 0)
