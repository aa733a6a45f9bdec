"""The changes that settle findings. Each expects its items as lint read them."""

import posixpath
import re
from collections import defaultdict
from functools import partial
from typing import Any

from circle_tui.checks import prose, wikilinks
from circle_tui.checks.text import encode_like
from circle_tui.errors import CircleError
from circle_tui.format.objects import note_bytes
from circle_tui.i18n import _
from circle_tui.services.knowledge import edits, lifecycle
from circle_tui.services.knowledge.labels import marks_in
from circle_tui.services.lint.findings import Fix
from circle_tui.services.lint.survey import Link, Page, Survey
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item

_LINE_END = re.compile(r"\r\n|\r|\n")


def retarget(survey: Survey, link: Link, note: Page) -> Fix | None:
    if not (target := survey.target_for(note, link.source, link.wiki)):
        return None
    label = _("Point the link at {note}").format(note=note.item.path)
    return Fix(label, partial(_relinked, moves=[(link, target)]), ("point", note.item.path))


def connect(survey: Survey, source: Page, note: Page, line: str = "") -> Fix | None:
    """A line at the end, so that no passage that an entry quotes is touched."""
    if not (source.is_note and (target := survey.target_for(note, source))):
        return None

    def plan(db: Db) -> Change:
        end = first[0] if (first := _LINE_END.search(source.text)) else "\n"
        gap = end if source.text.endswith(end) else end * 2
        text = source.text + gap + (line or "See also {link}.").format(link=f"[[{target}]]")
        if not any(link.target == target for link in wikilinks.find(text)):
            message = _("{path} ends inside a block of code, where a link would be none.")
            raise CircleError(
                "no_fix", message.format(path=source.item.path), _("Close the block.")
            )
        return _rewritten(db, Change(source.item.id), source, text + end)

    return Fix(
        _("Add a link to {0} in {1}").format(note.stem, source.item.path),
        plan,
        ("link", note.stem, source.item.path),
    )


def list_in_index(survey: Survey, note: Page) -> Fix | None:
    path = posixpath.join(note.folder, "Index.md")
    if index := survey.meant(path, "/"):
        usable = index is not note and index.in_use
        return connect(survey, index, note, "- {link}") if usable else None
    target = survey.target_for(note, note)
    return new_note(path, "Index", [target]) if target else None


def trash_copy(survey: Survey, copy: Page, kept: Page) -> Fix | None:
    """Links to the copy go to the one that stays. One that is quoted has to stay too."""
    links = [link for link in copy.incoming if link.source is not copy]
    moves = [(link, survey.target_for(kept, link.source, link.wiki) or "") for link in links]
    if copy.quoted or not all(target and link.source.in_use for link, target in moves):
        return None

    def plan(db: Db) -> Change:
        change = _relinked(db, moves)
        change.delete(copy.item)
        change.subject = copy.item.id
        return change

    return Fix(_("Move this copy to the trash"), plan, "trash")


def new_note(path: str, title: str, mentions: list[str]) -> Fix:
    """`mentions` are link targets."""
    lines = [f"# {title}", "", *(f"- [[{target}]]" for target in mentions)]
    text = "\n".join(lines).rstrip() + "\n"
    label = _("Start the note {path}").format(path=path)
    return Fix(label, partial(edits.new_note_in, path=path, content=text), ("start", path))


def mark(label: str, item: Item, **marks: Any) -> Fix:
    def plan(db: Db) -> Change:
        change = Change(item.id)
        lifecycle.revise(db, change, item, marks_in(db, item.revision)._replace(**marks))
        return change

    return Fix(label, plan, ("mark", marks))


def _relinked(db: Db, moves: list[tuple[Link, str]]) -> Change:
    by_source = defaultdict(list)
    for link, target in moves:
        by_source[link.source].append((link, target))
    change = Change(moves[0][0].source.item.id if moves else "")
    for source, own in by_source.items():
        text = source.text
        for link, target in own:
            text = (wikilinks if link.wiki else prose).retargeted(text, link.target, target)
        _rewritten(db, change, source, text)
    return change


def _rewritten(db: Db, change: Change, page: Page, text: str) -> Change:
    if page.is_note:
        _check_reversible(db, page)
    change.revise(edits.settled(page.item), *edits.rewritten(db, page.revision, text))
    return change


def _check_reversible(db: Db, note: Page) -> None:
    content, media_type = note_bytes(note.revision, db.load), note.revision.body["media_type"]
    if encode_like(note.text, content, media_type)[0] != content:
        message = _(
            "{path} has bytes that are not valid in its encoding, and a fix would lose them."
        )
        raise CircleError("lossy", message.format(path=note.item.path), _("Edit it yourself."))
