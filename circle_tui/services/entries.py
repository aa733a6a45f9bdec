"""Adding an entry: one statement, with the quotation that grounds it."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from circle_tui.checks import excerpts, quotations
from circle_tui.checks.anchors import Ground, quoted
from circle_tui.checks.content import text_of
from circle_tui.checks.parsers import TEXT_PARSER
from circle_tui.errors import CircleError
from circle_tui.format.kinds import CONTENT_KINDS as CONTENT_KINDS
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj, blob, note_bytes, revision
from circle_tui.i18n import _
from circle_tui.services.code import WorkingFiles, excerpt
from circle_tui.services.edits import settled, statement_of
from circle_tui.services.home import reads
from circle_tui.store import index, items
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.summary import OWN_KEY


@reads
def add(
    db: Db,
    statement: str,
    *,
    folder: str = "/",
    source: str | None = None,
    quote: str | None = None,
    line: int | None = None,
    file: Path | None = None,
    project: Path | None = None,
    kind: str = "observation",
    tags: Sequence[str] = (),
    applies: Mapping[str, str] | None = None,
) -> Change:
    """`quote` is from the note or entry at `source`, or from `file` of the project at `project`.

    Where a note holds it several times, the place closest to `line` is cited.

    A quotation that is not in its source is kept, and the entry is then unverified. One that is
    not in its file is refused, since there is no passage to save as the source.

    Adding a statement that the folder already holds adds only its new quotation, if any. That
    takes the place of those that the same source, or the project, no longer holds.
    """
    if source and file:
        raise CircleError(
            "two_sources", _("A quotation has one source."), _("Give a source or a file, not both.")
        )
    if bool(source or file) != bool(quote):
        raise CircleError(
            "incomplete", _("A quotation and its source go together."), _("Give both, or neither.")
        )
    content = {
        "kind": kind,
        "statement": statement_of(statement),
        "data": {OWN_KEY: {"tags": list(tags)}} if tags else {},
        "applicability": dict(applies) if applies else None,
    }
    change, files, grounds = Change(), WorkingFiles(project if file else None), []
    if quote and file:
        note = excerpt(db, change, files, file, quote)
        grounds = [_ground(db, change, [note], quote, excerpts.HEADER_LINES + 1)]
    elif quote and source:
        grounds = [_ground(db, change, _versions(db, source), quote, line)]
    state = {"directory_id": change.folder(db, folder), "content": content, "grounds": grounds}
    new = revision(Kind.ENTRY, str(uuid.uuid4()), (), state)
    twin = next(iter(items.entries_saying(db, new.name, new.folder)), None)
    if not twin:
        change.subject = change.add(new, ()).item_id
        return change
    old, load = db.load(twin.revision), change.loader(db)
    if not grounds or _cites(grounds[0], twin.id, load):
        return Change(twin.id)
    kept = _still_needed(db, old, grounds[0], load, files)
    added = [] if quoted(grounds[0], load) in {quoted(g, load) for g in kept} else grounds
    if kept + added == old.body["grounds"]:
        return Change(twin.id)
    change.subject = change.revise(settled(twin), old.state | {"grounds": kept + added}).item_id
    return change


def _versions(db: Db, source: str) -> list[Obj]:
    """Today's version of the source and, if an address names another, that one."""
    today = db.load(settled(items.find_kind(db, source, "note", "entry")).revision)
    return [today, then] if (then := items.addressed(db, source)) else [today]


def _ground(db: Db, change: Change, versions: list[Obj], quote: str, near: int | None) -> Ground:
    """Cites the first version that holds `quote` or, if none does, the first."""
    load, quotation = change.loader(db), blob(quote.encode(errors="replace"))
    cited, place = versions[0], quotations.Location(TEXT_PARSER, "l/1", quote, None)
    for version in versions:
        if version.kind is Kind.ENTRY:
            if quotations.is_quoted(quotation.data, text_of(version, load)):
                cited = version
                break
        elif found := quotations.locate(
            note_bytes(version, load), version.body["media_type"], quote, near
        ):
            cited, place, quotation = version, found, blob(found.quotation.encode())
            break
    change.blobs[quotation.id] = quotation
    if cited.kind is Kind.ENTRY:
        return {"entry": cited.id, "quotation": quotation.id}
    return place.ground(cited.id, quotation.id)


def _cites(ground: Ground, item: str, load: Load) -> bool:
    return bool((id := quotations.cited_by(ground)) and load(id).item_id == item)


def _still_needed(db: Db, entry: Obj, new: Ground, load: Load, files: WorkingFiles) -> list[Ground]:
    """The entry's grounds, less those that fail and that the sound ground `new` repairs."""

    def standing(cited: Obj) -> quotations.Standing:
        return index.standing(db, cited) if db.depth(cited.id) else "current"

    def fails(ground: Ground) -> bool:
        alone = revision(Kind.ENTRY, entry.item_id, (), entry.state | {"grounds": [ground]})
        return not quotations.verify(alone, load, standing).verified

    def repaired(ground: Ground) -> bool:
        if not (id := quotations.cited_by(ground)):
            return False
        source, words = quoted(ground, load)
        origin = excerpts.provenance(text_of(load(id), load))
        if origin and files.holds(origin, words) is False:
            return True
        stored = items.by_id(db, source)
        return (_cites(new, source, load) or not (stored and stored.live)) and fails(ground)

    grounds: list[Ground] = entry.body["grounds"]
    return grounds if fails(new) else [ground for ground in grounds if not repaired(ground)]
