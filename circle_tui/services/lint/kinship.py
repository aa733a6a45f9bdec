"""How items stand to each other: copies, related notes with no link, and notes left alone."""

import json
from collections import defaultdict
from collections.abc import Iterator

from circle_tui.i18n import _
from circle_tui.services.lint import fixes, likeness, mentions
from circle_tui.services.lint.findings import Finding
from circle_tui.services.lint.survey import Page, Survey

NEARLY_THE_SAME = 0.85
RELATED = 0.3
_MIN_COPY = 10


def find(survey: Survey) -> Iterator[Finding]:
    copies: set[Page] = set()
    for kept, *others in _identical(survey):
        copies.update(others)
        yield from (_duplicate(survey, copy, kept) for copy in others)
    pairs = {
        frozenset(pair): (*pair, _("It names {other}, and has no link to it."))
        for pair in mentions.unlinked(survey)
    }
    nearest: dict[Page, Page] = {}
    distinct = [page for page in survey.woven if page not in copies]
    for share, a, b in sorted(likeness.alike(survey, distinct, RELATED / 2), key=lambda f: -f[0]):
        if share >= NEARLY_THE_SAME and a.is_note == b.is_note and b not in a.linked:
            pairs.pop(frozenset([a, b]), None)
            if _says_something(a) and _applies(a) == _applies(b):
                yield _near_duplicate(survey, a, b)
        elif a.is_note and b.is_note and a.top == b.top:
            nearest.setdefault(a, b)
            nearest.setdefault(b, a)
            # With a neighbour in common, such as an index, one is found from the other.
            if share >= RELATED and a.linked.isdisjoint(b.linked):
                why = _("It shares many rare words with {other}, and has no link to it.")
                pairs.setdefault(frozenset([a, b]), (a, b, why))
    for page, other, why in pairs.values():
        if other not in page.linked and copies.isdisjoint([page, other]):
            message, fix = why.format(other=other.item.label), fixes.connect(survey, page, other)
            yield Finding("unlinked", page.item, message, fix, (other.item,), other.item.id)
    yield from _orphans(survey, distinct, nearest)


def _identical(survey: Survey) -> Iterator[list[Page]]:
    """Groups with the same text, each starting with the one to keep."""
    saying = defaultdict(list)
    for page in survey.pages:
        if not page.in_use:
            continue
        if page.is_note:
            lines = [line.rstrip() for line in page.text.splitlines() if line.strip()]
            saying["note", "\n".join(lines)].append(page)
        else:
            saying[_applies(page), " ".join(page.text.casefold().split()).rstrip(".。")].append(
                page
            )
    groups = (pages for pages in saying.values() if len(pages) > 1 and _says_something(pages[0]))
    return (sorted(pages, key=_dispensable) for pages in groups)


def _says_something(page: Page) -> bool:
    """Notes made from one template are alike until they are filled in."""
    lines = page.text[page.start :].splitlines()
    own = [line.strip() for line in lines if not line.startswith(("#", "![["))]
    return not page.is_note or sum(map(len, own)) >= _MIN_COPY


def _applies(page: Page) -> str:
    """The same words about two projects, or two versions, are two facts."""
    if page.is_note:
        return ""
    where = [page.revision.body["content"]["applicability"], page.item.scope]
    return json.dumps(where, sort_keys=True)


def _dispensable(page: Page) -> tuple[bool, bool, int, int, float]:
    item = page.item
    length = len(item.name) if page.is_note else -len(page.revision.data)
    return not page.quoted, item.status != "verified", -len(page.linked), length, item.at or 0


def _duplicate(survey: Survey, copy: Page, kept: Page) -> Finding:
    message = _("It has the same text as {other}.").format(other=kept.item.label)
    if not kept.is_note:
        message = _("An entry in {folder} says the same.").format(folder=kept.folder)
    fix = fixes.trash_copy(survey, copy, kept)
    return Finding("duplicate", copy.item, message, fix, (kept.item,), kept.item.id)


def _near_duplicate(survey: Survey, *pair: Page) -> Finding:
    """The difference may be what matters, so the fix drops neither."""
    old, new = sorted(pair, key=lambda page: page.item.at or 0)
    message = _("It has nearly the same words as {other}.").format(other=new.item.label)
    fix = fixes.connect(survey, old, new)
    if not old.is_note:
        label = _("Mark it superseded by the later one")
        fix = fixes.mark(label, old.item, lifecycle="superseded", successor=new.item.id)
    return Finding("duplicate", old.item, message, fix, (new.item,), new.item.id)


def _orphans(survey: Survey, pages: list[Page], nearest: dict[Page, Page]) -> Iterator[Finding]:
    """The fix links to one from the note most like it or, failing that, from its folder's index."""
    message = _("Nothing links to it or quotes it, and it links to nothing.")
    for note in pages if len(survey.notes) > 1 else ():
        # The catalog puts the plan and the project's conclusions first, so they need no link.
        listed = note.item.layer in ("plan", "project")
        if note.is_note and not (note.linked or note.has_links or listed):
            other = nearest.get(note)
            fix = fixes.connect(survey, other, note) if other else fixes.list_in_index(survey, note)
            yield Finding("orphan", note.item, message, fix, (other.item,) if other else ())
