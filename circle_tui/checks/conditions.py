"""Whether a merged statement accounts for what it merges, as far as words alone can show."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from circle_tui.i18n import _

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_SIGN = "(?<![-=])[<>]=?|[!=]=|[≤≥≠%]"
_NUMBERS = {
    name: str(n)
    for names in (
        "two three four five six seven eight nine ten eleven twelve",
        "二 三 四 五 六 七 八 九 十",
        "两",
    )
    for n, name in enumerate(names.split(), 2)
}
_TERM = re.compile(f"{_SIGN}|-{{0,2}}[^\\W{_CJK}]+(?:[-./:'’][^\\W{_CJK}]+)*|[{_CJK}]")
# A number, a comparison, an option, a path or a name from code: no other wording will do for one.
_LITERAL = re.compile(rf"{_SIGN}|\d|^-|[_./:]|[a-z][A-Z]|^[A-Z]{{2,}}$")
_JOINING = {"a", "an", "the", "and", "but", "so", "also"}
# Words that turn or bound a claim. One of a kind can stand for another of that kind.
_QUALIFIERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?:not?|never|none|nor|without|cannot|avoid)\b|n['’]t\b|[不没无勿禁]",
        r"\bonly\b|[仅只]",
        r"\b(?:unless|except)\b|除",
        r"\b(?:if|when|whenever|while|during|provided)\b|如果|若|当",
        r"\b(?:before|until)\b|之前",
        r"\b(?:after|once)\b|之后",
        r"\b(?:at most|up to|under|below|maximum)\b|最多",
        r"\b(?:at least|over|above|minimum)\b|至少",
    )
]


class Condition(NamedTuple):
    """Words of a merged entry, and the words of the new statement that keep them."""

    text: str
    kept: str


def fault(merged: str, sources: Sequence[tuple[str, Sequence[Condition]]]) -> str | None:
    """Why `merged` cannot replace these statements, each given with its conditions."""
    for statement, conditions in sources:
        if not all(_has(statement, c.text) and _has(merged, c.kept) for c in conditions):
            return _("a condition is not quoted word for word")
        if _terms(statement) - _JOINING - _terms(" ".join(c.text for c in conditions)):
            return _("part of an entry is not accounted for")
        for text, kept in conditions:
            if not _literals(text) <= _terms(kept):
                return _("a number or a name is lost")
            if any(kind.search(text) and not kind.search(kept) for kind in _QUALIFIERS):
                return _("a word that limits a claim is lost")
            if _QUALIFIERS[0].search(kept) and not _QUALIFIERS[0].search(text):
                return _("a claim is negated")
    if not _literals(merged) <= _terms(" ".join(statement for statement, _its in sources)):
        return _("it has a number or a name that none of the entries has")
    return None


def _has(text: str, part: str) -> bool:
    """In whole words, so that `80` is not found in `8080`."""
    whole, words = (" ".join(_TERM.findall(each.casefold())) for each in (text, part))
    return bool(words) and f" {words} " in f" {whole} "


def _terms(text: str) -> set[str]:
    return set(_words(text.casefold()))


def _words(text: str) -> list[str]:
    return [_NUMBERS.get(term.casefold(), term) for term in _TERM.findall(text)]


def _literals(text: str) -> set[str]:
    named = {term.casefold() for term in _words(text) if _LITERAL.search(term)}
    return named | _terms(" ".join(re.findall("`([^`]*)`", text)))
