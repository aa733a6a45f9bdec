"""Adding an entry: one statement, with the quotation that grounds it."""

from collections.abc import Mapping, Sequence
from typing import Any

from circle_tui.checks import quotations
from circle_tui.errors import CircleError
from circle_tui.format.kinds import CONTENT_KINDS as CONTENT_KINDS
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, blob, note_bytes
from circle_tui.i18n import _
from circle_tui.services.edits import settled, statement_of
from circle_tui.services.home import reads
from circle_tui.store import items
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
    kind: str = "observation",
    tags: Sequence[str] = (),
    applies: Mapping[str, str] | None = None,
) -> Change:
    """A quotation that is not in its source is kept, and the entry is then unverified.

    Adding a statement that the folder already holds adds only its new quotation, if any.
    """
    if bool(source) != bool(quote):
        raise CircleError(
            "incomplete", _("A quotation and its source go together."), _("Give both, or neither.")
        )
    grounds, blobs = _cite(db, source, quote) if source and quote else ([], [])
    content = {
        "kind": kind,
        "statement": statement_of(statement),
        "data": {OWN_KEY: {"tags": list(tags)}} if tags else {},
        "applicability": dict(applies) if applies else None,
    }
    change = Change()
    state = {"directory_id": change.folder(db, folder), "content": content, "grounds": grounds}
    new = change.create(Kind.ENTRY, state, blobs)
    change.subject = new.item_id
    for twin in items.entries_saying(db, new.name, new.folder):
        old = db.load(twin.revision).state
        change = Change(twin.id)
        if added := [ground for ground in new.body["grounds"] if ground not in old["grounds"]]:
            change.revise(settled(twin), {**old, "grounds": old["grounds"] + added}, blobs)
    return change


def _cite(db: Db, source: str, quote: str) -> tuple[list[dict[str, Any]], list[Obj]]:
    cited = db.load(settled(items.find_kind(db, source, "note", "entry")).revision)
    ground: dict[str, Any] = {"entry": cited.id}
    if cited.kind is Kind.NOTE:
        found = quotations.locate(note_bytes(cited, db.load), cited.body["media_type"], quote)
        parser, selector, quote, _lines = found or ("text@1", "l/1", quote, None)
        ground = {"source": cited.id, "parser": parser, "selector": selector}
    quotation = blob(quote.encode(errors="replace"))
    return [{**ground, "quotation": quotation.id}], [quotation]
