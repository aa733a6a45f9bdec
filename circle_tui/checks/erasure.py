"""Finding text that is to be erased, and putting a mark in its place."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

# It is stored and synced, and other devices look for it, so it is in no language but this.
MARK = "[erased]"
SHORTEST = 3
RUN_WORDS = 4
SHORTEST_LINE = 8

Blot = Callable[[str], str]

# Between two words a line may be wrapped, quoted or emphasised, and a file's name has dashes.
_GAP = r"[\s_>*-]+"
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_HEADING = re.compile(r"\s*(#+\s|```|~~~)")  # a fence's language heads its code
_LETTERS = re.compile(rf"[^\W_{_UNSPACED}]{{0,30}}")


def is_erasable(phrase: str) -> bool:
    return len(re.sub(_GAP, "", phrase)) >= SHORTEST and not _pattern(phrase).search(MARK)


def blotted(text: str, phrases: Iterable[str]) -> str:
    """`text` without `phrases`, in any case and spacing."""
    for phrase in phrases:
        text = _pattern(phrase).sub(MARK, text)
    return text


def longer_words(text: str, phrase: str) -> Iterator[str]:
    """Those that `phrase` begins or ends within, as "ann" does in "planning"."""

    def letters(part: str) -> str:
        return found[0] if (found := _LETTERS.match(part)) else ""

    for match in _pattern(phrase).finditer(text):
        start, end = match.span()
        before = letters(text[max(start - 30, 0) : start][::-1])[::-1]
        after = letters(text[end : end + 30])
        if before or after:
            yield " ".join(f"{before}{match[0]}{after}".lower().split())


def throughout(value: Any, blot: Blot) -> Any:
    """A JSON value with `blot` applied to each text in it."""
    if isinstance(value, dict):
        return {blot(name): throughout(member, blot) for name, member in value.items()}
    if isinstance(value, list):
        return [throughout(member, blot) for member in value]
    if isinstance(value, int | float) and (changed := blot(str(value))) != str(value):
        return changed
    return blot(value) if isinstance(value, str) else value


def gaps(whole: str, marked: str) -> list[str]:
    """What `whole` has where `marked` has marks. Nothing, if they differ in any other way."""
    first, *rest = marked.split(MARK)
    if not (rest and whole.startswith(first) and whole.endswith(rest[-1])):
        return []
    found, at = [], len(first)
    for n, kept in enumerate(rest, 1):
        end = len(whole) - len(kept) if n == len(rest) else whole.find(kept, at + 1)
        if end <= at:
            return []
        found.append(whole[at:end])
        at = end + len(kept)
    return [gap for gap in dict.fromkeys(found) if is_erasable(gap)]


class Traces:
    """Pieces of some texts, as snippets, titles and replies repeat them: a few words in a row.

    A short heading, such as "Overview", is a trace only beside another one, or all by itself.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._sure: set[tuple[str, ...]] = set()
        self._runs: set[tuple[str, ...]] = set()
        for line in {line for text in texts for line in text.splitlines()}:
            words = _words(line)
            if len("".join(words)) >= SHORTEST_LINE:
                runs = set(_runs(words, min(RUN_WORDS, len(words))))
                self._runs |= runs
                if len(words) >= RUN_WORDS or not _HEADING.match(line):
                    self._sure |= runs
        self._lengths = {len(run) for run in self._runs}

    def spare(self, text: str) -> bool:
        """What `text` says too is no trace. Returns whether it says any of it."""
        words = _words(text)
        shared = {run for n in self._lengths for run in self._runs.intersection(_runs(words, n))}
        self._runs -= shared
        return not self._sure.isdisjoint(shared)

    def blot(self, text: str) -> str:
        words = _words(text)
        found = [
            (start, run)
            for n in self._lengths
            for start, run in enumerate(_runs(words, n))
            if run in self._runs
        ]
        if not any(run in self._sure or len(run) == len(words) for _start, run in found):
            return text
        hit = {at for start, run in found for at in range(start, start + len(run))}
        parts, end = [], 0
        for at, word in enumerate(_WORD.finditer(text)):
            if at in hit:
                parts += [] if at - 1 in hit else [text[end : word.start()], MARK]
                end = word.end()
        return "".join([*parts, text[end:]])


def _words(text: str) -> list[str]:
    return list(map(str.casefold, _WORD.findall(text)))


def _runs(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[n:] for n in range(length)), strict=False)


@lru_cache(maxsize=64)
def _pattern(phrase: str) -> re.Pattern[str]:
    """Composed or not, and as JSON escapes it."""
    words = [word for word in re.split(_GAP, unicodedata.normalize("NFC", phrase)) if word]
    spellings = (
        dict.fromkeys([word, unicodedata.normalize("NFD", word), json.dumps(word)[1:-1]])
        for word in words
    )
    return re.compile(
        _GAP.join(f"(?:{'|'.join(map(re.escape, each))})" for each in spellings), re.IGNORECASE
    )
