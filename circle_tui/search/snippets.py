"""The stretch of a text that best shows why it matched, with the matching words marked."""

import re
import sqlite3
import threading
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from circle_tui.search.tokens import SPACED_LETTER, THAI, TOKENIZER, Query, fold, indexable

WIDTH = 160
LEAD = 30
# A long note is read a block at a time, and only until a block matches.
BLOCK = 50_000
MAX_MATCHES = 200

_REST_OF_WORD = re.compile(rf"{SPACED_LETTER}*(?:(?:\+\+|#)(?!\w))?")
_local = threading.local()


class Snippet(NamedTuple):
    """`marks` are ranges of `text`; `line` is where it starts in the whole text, from 1."""

    text: str
    marks: list[tuple[int, int]]
    line: int


class _Match(NamedTuple):
    start: int
    end: int
    term: str


class _Folded(dict[int, str]):
    """Folds one character to one, so that offsets into the folded text fit the original."""

    def __missing__(self, code: int) -> str:
        folded = fold(chr(code))
        self[code] = folded if len(folded) == 1 else chr(code)
        return self[code]


_FOLDED = _Folded()


class Highlighter:
    def __init__(self, query: Query) -> None:
        self._prefix = query.prefix
        self._thai = {gram for gram in query.grams if THAI.match(gram)}
        self._grams = set(query.grams) - self._thai
        words = {*query.words, *" ".join(query.phrases).split()}
        self._stems = set().union(*stems(words).values())
        # Stemming changes only a word's end, so its opening letter finds the candidates.
        openings = {word[0] for word in (*words, query.prefix) if word}
        openings |= {gram for gram in self._grams if len(gram) == 1}
        opening = f"[{re.escape(''.join(openings))}](?<![a-z][a-z])"
        self._opening = re.compile(opening) if openings else None

    def snippet(self, text: str, start: int = 0) -> Snippet:
        """With no match in the text (it was in the title), the opening from `start`."""
        for offset in range(0, len(text), BLOCK):
            block = unicodedata.normalize("NFC", text[offset : offset + BLOCK + WIDTH])
            if matches := self._matches(block):
                in_body = [match for match in matches if offset + match.start >= start]
                begin = _best_start(block, in_body or matches)
                line = text.count("\n", 0, offset) + block.count("\n", 0, begin) + 1
                return self._cut(block, begin, line)
        return self._cut(text, start, 1)

    def marks(self, text: str) -> list[tuple[int, int]]:
        merged: list[tuple[int, int]] = []
        for start, end, _term in self._matches(text):
            if merged and start <= merged[-1][1]:
                start = merged.pop()[0]
            merged.append((start, end))
        return merged

    def _cut(self, text: str, begin: int, line: int) -> Snippet:
        rest = " ".join(text[begin : begin + 4 * WIDTH].split())
        shown = rest[:WIDTH] + "…" * (len(rest) > WIDTH)
        if begin and text[begin - 1] != "\n":
            shown = "…" + shown
        return Snippet(shown, self.marks(shown), line)

    def _matches(self, text: str) -> list[_Match]:
        folded = text.translate(_FOLDED)
        found, words, in_word_until = [], [], 0
        for opening in self._opening.finditer(folded) if self._opening else ():
            at = opening.start()
            if opening[0] in self._grams:
                pair = folded[at : at + 2]
                term = pair if pair in self._grams else opening[0]
                found.append(_Match(at, at + len(term), term))
            elif at >= in_word_until:
                in_word_until = _word_end(folded, at)
                if not (at and folded[at - 1].isalnum() and _word_end(folded, at - 1) > at):
                    words.append(_Match(at, in_word_until, folded[at:in_word_until]))
        stemmed = stems(word.term for word in words) if words else {}
        for start, end, word in words:
            if shared := stemmed[word] & self._stems:
                found.append(_Match(start, end, max(shared, key=len)))
            elif self._prefix and word.startswith(self._prefix):
                found.append(_Match(start, end, self._prefix))
        return sorted([*found, *self._in_thai(text)] if self._thai else found)

    def _in_thai(self, text: str) -> Iterator[_Match]:
        """Each match takes the marks of its letters along."""
        for run in THAI.finditer(text):
            places = [at for at in range(*run.span()) if text[at].isalpha()]
            letters = "".join(fold(text[at])[-1] for at in places)
            places.append(run.end())
            for n, width in product(range(len(letters)), (1, 2, 3)):
                if (gram := letters[n : n + width]) in self._thai:
                    yield _Match(places[n], places[n + len(gram)], gram)


def _word_end(text: str, at: int) -> int:
    word = _REST_OF_WORD.match(text, at)
    return word.end() if word else at


def _best_start(text: str, matches: list[_Match]) -> int:
    """Where to start so that the most different terms show: the line's start, if it is near."""

    starts = [match.start for match in matches]

    def worth(first: int) -> int:
        limit = matches[first].start + WIDTH - LEAD
        near = matches[first : min(first + WIDTH // 4, bisect_left(starts, limit))]
        return sum(len(term) ** 2 for term in {match.term for match in near if match.end <= limit})

    start = matches[max(range(min(len(matches), MAX_MATCHES)), key=worth)].start
    earliest = max(0, start - LEAD)
    line = text.rfind("\n", earliest, start) + 1
    return line or (earliest and (text.find(" ", earliest, start) + 1 or earliest))


def stems(words: Iterable[str]) -> dict[str, set[str]]:
    """Each word's terms, from the index's own stemmer, so that marks agree with matches."""
    if not hasattr(_local, "stemmer") or len(_local.known) > 50_000:
        _local.known = {}
        _local.stemmer = sqlite3.connect(":memory:")
        _local.stemmer.executescript(
            f"CREATE VIRTUAL TABLE words USING fts5(word, content='', tokenize='{TOKENIZER}');"
            "CREATE VIRTUAL TABLE terms USING fts5vocab(words, instance)"
        )
    known: dict[str, set[str]] = _local.known
    wanted = set(words)
    if new := list(wanted.difference(known)):
        known.update((word, set()) for word in new)
        rows = enumerate(map(indexable, new))
        _local.stemmer.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", rows)
        for n, term in _local.stemmer.execute("SELECT doc, term FROM terms"):
            known[new[n]].add(term)
        _local.stemmer.rollback()
    return {word: known[word] for word in wanted}
