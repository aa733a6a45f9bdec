"""A procedure that has proved itself becomes a skill, once the person has read the text."""

import json
import re
import textwrap
from typing import NamedTuple

from circle_tui.checks.content import text_of
from circle_tui.checks.packs import File
from circle_tui.errors import CircleError
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.search.tokens import fold
from circle_tui.services.briefing import uses
from circle_tui.services.home import Home, reads, writes
from circle_tui.services.skills import pack_adding
from circle_tui.services.skills.pack_status import Pack
from circle_tui.store import items, packs
from circle_tui.store.changes import stale
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise

MIN_SESSIONS = 3
MIN_WORKED = 2


class Offer(NamedTuple):
    """`text` is the whole of the SKILL.md, and `name` the id that the pack gets."""

    item: Item
    uses: list[uses.Use]
    name: str
    text: str

    @property
    def evidence(self) -> list[str]:
        said = _("It has success criteria, and was never corrected.")
        sessions = [f"{use.session}: {use.verdict}" for use in self.uses]
        return [f"{uses.tally(self.uses)} {said}", *sessions]


def obstacle(db: Db, item: Item) -> str | None:
    """Why this entry cannot be promoted, if it cannot."""
    entry = db.load(item.revision)
    if entry.body["content"]["kind"] != "procedure":
        return _("Only a procedure becomes a skill.")
    if item.lifecycle != "current" or item.conflict or item.reason == "source_changed":
        return _("It is not current, is in conflict, or its source has changed.")
    if not _criteria(db, entry):
        return _("It has no success criteria.")
    found = uses.uses_in(db, item.id)
    if len(found) < MIN_SESSIONS or sum(use.worked is True for use in found) < MIN_WORKED:
        needed = _("It takes {0} of at least {1}.").format(MIN_WORKED, MIN_SESSIONS)
        return f"{uses.tally(found)} {needed}"
    if _was_corrected(db, item):
        return _("It was once reworded, retracted or superseded.")
    if packs.items_of(db, name := _name(item)):
        return _("It is already the skill {name}.").format(name=name)
    return None


def offer_in(db: Db, ref: str) -> Offer:
    item = items.find_kind(db, ref, "entry")
    if why := obstacle(db, item):
        message = _("{item} cannot be promoted. {why}").format(item=item.label, why=why)
        raise CircleError("not_promotable", message, _("`circle lint` lists those that can."))
    entry, name = db.load(item.revision), _name(item)
    # A JSON string is YAML too, whatever the statement holds.
    description = json.dumps(item.title, ensure_ascii=False)
    lines = ["---", f"name: {name}", f"description: {description}", "---", ""]
    lines += [text_of(entry, db.load), "", "## Success criteria", ""]
    lines += ["- " + " ".join(criterion.split()) for criterion in _criteria(db, entry)]
    return Offer(item, uses.uses_in(db, item.id), name, "\n".join(lines) + "\n")


offer = reads(offer_in)


async def accept(home: Home, shown: Offer) -> Pack:
    """Only for a yes from the person. It adds the pack, and installs it for no agent."""
    plan = await pack_adding.of_files(home, {"SKILL.md": File(shown.text.encode())})
    return await _save(home, shown, plan)


@writes
def _save(db: Db, shown: Offer, plan: pack_adding.Plan) -> Pack:
    if offer_in(db, shown.item.id).text != shown.text:
        raise stale(shown.item)
    return pack_adding.save_in(db, plan)


def _criteria(db: Db, entry: Obj) -> tuple[str, ...]:
    return summarise(entry, db.load).marks.criteria


def _was_corrected(db: Db, item: Item) -> bool:
    """Moving it, citing more, and adding criteria correct nothing."""
    past = [each for each in db.ancestry(item.heads) if each.live]
    return len({tuple(text_of(each, db.load).split()) for each in past}) > 1 or any(
        summarise(each, db.load).marks.lifecycle in ("retracted", "superseded") for each in past
    )


def _name(item: Item) -> str:
    """The end of the id keeps two procedures that start alike from being one pack."""
    words = " ".join(re.findall("[a-z][a-z0-9]*", fold(item.title)))
    start = next(iter(textwrap.wrap(words, 32)), "procedure")
    return f"{start.strip().replace(' ', '-')}-{item.id[-6:]}"
