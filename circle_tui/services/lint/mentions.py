"""Names in running text: those of notes that are not linked, and those that have no note."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, compress, count, pairwise

from circle_tui.checks import prose
from circle_tui.i18n import _
from circle_tui.search.tokens import CJK, parse_query
from circle_tui.services.lint import fixes
from circle_tui.services.lint.findings import Finding, Fix
from circle_tui.services.lint.survey import Page, Survey, squashed

OFTEN = 3
_MOST_SHOWN = 20
# A name that more than this many notes use is the vocabulary of the place, and no reference.
_MOST_MENTIONS = 8
_TOKEN = re.compile(rf"[{CJK}]|[^\W_{CJK}]+|[\n.,;:!?，。；：！？、]")
_LOWER = re.compile(r"\b[a-z]+\b")
_LONGEST_NAME = 12
_HAN = re.compile(f"[{CJK}]")
_CALENDAR = re.compile(
    "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|April|May|June|July"
    "|August|September|October|November|December"
)


def missing(survey: Survey) -> Iterator[Finding]:
    """Only a name that no note's name or title holds, and that is not also a common word."""
    spellings = Counter(name for page in survey.each(survey.woven) for name in page.mentions)
    lower = Counter(chain.from_iterable(_LOWER.findall(page.prose) for page in survey.woven))
    usual = {_singular(name): name for name, _n in reversed(spellings.most_common())}
    users: dict[str, dict[Page, None]] = defaultdict(dict)
    for page in survey.each(survey.woven):
        for name in prose.capitalised(page.prose) & spellings.keys():
            users[usual[_singular(name)]][page] = None
    often = {name: list(users[name]) for name in sorted(users) if len(users[name]) >= OFTEN}
    covered = _covered(survey) if often else set()
    for name, pages in often.items():
        common = lower[name.lower()] * 2 >= spellings[name]
        # Short capitals are mostly general terms, as API and URL are.
        general = name.isascii() and len(name) <= (5 if name.removesuffix("s").isupper() else 2)
        if common or general or _CALENDAR.fullmatch(name) or _singular(name) in covered:
            continue
        top = Counter(page.top for page in pages).most_common(1)[0][0]
        notes = [page for page in pages if page.is_note][:_MOST_SHOWN]
        links = [page.item.path[1:].removesuffix(".md") for page in notes]
        yield wanted(name, pages, fixes.new_note(posixpath.join(top, f"{name}.md"), name, links))


def wanted(name: str, pages: list[Page], fix: Fix) -> Finding:
    message = _("“{name}” is in {n:,} items, and has no note.").format(name=name, n=len(pages))
    first, *others = (page.item for page in pages)
    return Finding("missing_note", first, message, fix, tuple(others), name)


def unlinked(survey: Survey) -> Iterator[tuple[Page, Page]]:
    """Each note that names another of its top-level folder, with that other."""
    notes = [page for page in survey.woven if page.is_note]
    called = defaultdict(set)
    for note in notes:
        for name in {_tokens(note.stem), _tokens(note.item.title)}:
            called[note.top, name].add(note)
    telling = {name for _top, name in called if _is_telling(name)}
    lengths: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for minus, start in sorted({(-len(name), name[:2]) for name in telling}):
        if -minus <= _LONGEST_NAME:
            lengths[start].append(-minus)
    naming: dict[Page, dict[Page, None]] = defaultdict(dict)
    for page in survey.each(notes):
        tokens, names = _tokens(page.prose), list(map(_tokens, page.mentions))
        for at in compress(count(), map(lengths.__contains__, pairwise(tokens))):
            for n in lengths[tokens[at : at + 2]]:  # the longest first
                if (run := tokens[at : at + n]) in telling:
                    names.append(run)
                    break
        for name in filter(None, names):
            if len(found := called.get((page.top, name), ())) == 1:
                naming[next(iter(found))][page] = None
    for note, pages in naming.items():
        if len(pages) <= _MOST_MENTIONS:
            yield from ((page, note) for page in pages if page is not note)


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.lower()))


def _is_telling(name: tuple[str, ...]) -> bool:
    """One word, or two characters, is as often meant in its everyday sense."""
    if _HAN.match(said := " ".join(name)):
        return len(name) >= 3
    return len(said) > 10 and len(parse_query(said).words) >= 2


def _covered(survey: Survey) -> set[str]:
    """Headings, and each run of words in a name, a title, a folder or a link that is reported."""
    said = {text for note in survey.notes for text in (note.stem, note.item.title, note.folder)}
    runs = (_tokens(text) for text in said | {link.target for link in survey.broken})
    headings = {heading for note in survey.woven for heading in prose.headings(note.text)}
    parts = {
        "".join(words[at : at + n])
        for words in survey.each(runs)
        for at in range(len(words))
        for n in range(1, 5)
    }
    return set(map(_singular, survey.each(said | headings | parts)))


def _singular(name: str) -> str:
    return squashed(name).removesuffix("s")
