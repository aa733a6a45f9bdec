"""Links that lead to no note, and the note that each most likely means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

from circle_tui.checks import wikilinks
from circle_tui.i18n import _
from circle_tui.services.knowledge import trash
from circle_tui.services.lint import fixes
from circle_tui.services.lint.findings import Finding, Fix
from circle_tui.services.lint.mentions import OFTEN, wanted
from circle_tui.services.lint.survey import Link, Page, Survey, squashed
from circle_tui.store import items
from circle_tui.store.items import Item

# Among shorter names, one letter more or less is another word.
_MIN_FOR_TYPO = 6
_MOST_ALIKE = 10


def find(survey: Survey) -> Iterator[Finding]:
    """A name that many link to and that never had a note is one finding, of a missing note."""
    guess, unknown = _Guess(survey), defaultdict(list)
    for link in survey.broken:
        if not link.source.in_use:
            continue
        if deleted := guess.deleted(link):
            label = _("Restore {path}").format(path=deleted.path)
            fix = Fix(label, partial(trash.restore_in, ref=deleted.id), ("restore", deleted.path))
            yield _broken(link, _("{link} leads to a note in the trash."), fix, deleted)
        elif note := guess.note(link):
            fix_or_none = fixes.retarget(survey, link, note)
            yield _broken(link, _("{link} leads nowhere."), fix_or_none, note.item)
        else:
            unknown[_place(link).lower()].append(link)
    for links in unknown.values():
        path, sources = _place(links[0]), list(dict.fromkeys(link.source for link in links))
        title = posixpath.basename(path).removesuffix(".md")
        if len(sources) >= OFTEN:
            yield wanted(title, sources, fixes.new_note(path, title, []))
        else:
            fix = fixes.new_note(path, title, [])
            yield from (_broken(link, _("{link} leads nowhere."), fix) for link in links)


def _broken(link: Link, message: str, fix: Fix | None, *others: Item) -> Finding:
    written = f"[[{link.target}]]" if link.wiki else link.target
    said = message.format(link=written)
    return Finding("broken_link", link.source.item, said, fix, others, written)


def _place(link: Link) -> str:
    """Where a new note would be the one that `link` means."""
    beside = not link.wiki or link.target.startswith(("./", "../"))
    path = posixpath.join(link.source.folder if beside else link.source.top, link.target)
    return posixpath.normpath(path).removesuffix(".md") + ".md"


class _Guess:
    """Each table is made when a link first needs it."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey

    def deleted(self, link: Link) -> Item | None:
        notes = self._trash.get(wikilinks.key(link.target), {})
        return notes.get(wikilinks.resolve(link.target, link.source.folder, list(notes)) or "")

    def note(self, link: Link) -> Page | None:
        """One that moved, once had this name, has it as its title, or is spelt alike."""
        name = squashed(wikilinks.key(link.target))
        found = self.survey.called(link.target) or self._by_name.get(name, [])
        if not found:
            found = [note for near in _typos(name) for note in self._by_typo.get(near, [])]
            found = [note for note in found if _digits(note.stem) == _digits(name)]
        if len(found) > _MOST_ALIKE:
            return None
        others = set(found) - {link.source}
        close = {note for note in others if note.top == link.source.top} or others
        return close.pop() if len(close) == 1 else None

    @cached_property
    def _trash(self) -> dict[str, dict[str, Item]]:
        found: dict[str, dict[str, Item]] = defaultdict(dict)
        for item in items.select(self.survey.db, "NOT i.live AND i.kind = 'note' ORDER BY i.at"):
            found[wikilinks.key(item.name)][item.path] = item
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[Page]]:
        found = defaultdict(list)
        for note in self.survey.notes:
            past = self.survey.db.ancestry(note.item.heads) if note.revision.parents else ()
            former = {squashed(wikilinks.key(each.name)) for each in past if each.live}
            for name in (note.names | former) - {""}:
                found[name].append(note)
        return found

    @cached_property
    def _by_typo(self) -> dict[str, list[Page]]:
        found = defaultdict(list)
        for note in self.survey.notes:
            for near in _typos(squashed(note.stem)):
                found[near].append(note)
        return found


def _typos(name: str) -> set[str]:
    """Two names a slip of the finger apart have one of these in common."""
    if len(name) < _MIN_FOR_TYPO:
        return set()
    return {name[:n] + name[n + 1 :] for n in range(len(name) + 1)}


def _digits(name: str) -> str:
    return re.sub(r"\D", "", name)
