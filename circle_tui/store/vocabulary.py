"""The words of the home as they are written, to finish a half-typed one or mend a typo.

The full-text index cannot do either, since it holds only stems.
"""

import json
import string
from collections import Counter
from typing import NamedTuple

from circle_tui.search.snippets import stems
from circle_tui.search.tokens import Query, is_stop_word, written_words
from circle_tui.store.db import Db

# Ranking takes about a microsecond for each match.
MOST_MATCHES = 12_000
LIKELIEST = 12
SHORTEST_TYPO = 4
_AMONG = "SELECT word FROM vocabulary WHERE word IN (SELECT value FROM json_each(?))"
_BEGINS = "word >= ?1 AND word < ?1 || char(1114111)"


class Tally:
    """What a change adds to the counts and takes from them, written once at its end."""

    def __init__(self) -> None:
        self._counts: dict[int, tuple[Counter[str], Counter[str]]] = {
            sign: (Counter(), Counter()) for sign in (1, -1)
        }

    def count(self, title: str, body: str, sign: int) -> None:
        passages, titles = self._counts[sign]
        passages.update(written_words(f"{title} {body}"))
        titles.update(written_words(title))

    def save(self, db: Db) -> None:
        (passages, titles), (gone, gone_titles) = self._counts.values()
        passages.subtract(gone)
        titles.subtract(gone_titles)
        db.connection.executemany(
            "INSERT INTO vocabulary VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
            " SET passages = passages + excluded.passages, titles = titles + excluded.titles",
            (
                (word, n, titles[word])
                for word, n in sorted(passages.items())
                if (n or titles[word]) and word.isalpha() and len(word) <= 40
            ),
        )
        db.connection.executemany(
            "DELETE FROM vocabulary WHERE word = ? AND passages <= 0",
            ((word,) for word in gone if passages[word] < 0),
        )


class Completed(NamedTuple):
    """`quick` stands in for `whole` on the first pages, where that would rank most of the home."""

    whole: Query
    quick: Query


def completed(db: Db, query: Query) -> Completed:
    """The query, with the words that its prefix may become and that the index would miss."""
    prefix = query.prefix
    if not prefix:
        return Completed(query, query)
    begun = f"SELECT word FROM vocabulary WHERE {_BEGINS}"
    # The index stems a prefix too, so "runni" misses "run(ning)" and "deploy" "deployment".
    words = db.column(f"{begun} ORDER BY passages DESC LIMIT 500", prefix) if prefix[1:] else []
    stemmed = stems([prefix, *words])
    reach = min(stemmed[prefix], default=prefix)
    missed = [word for word in words if not all(s.startswith(reach) for s in stemmed[word])]
    if is_stop_word(prefix):  # it is everywhere, which would leave what it begins no weight
        missed += [word for word in words if not is_stop_word(word)][:LIKELIEST]
    whole = query._replace(words=_one_of_each_stem([*query.words, *missed]))
    matches = db.value(f"SELECT total(passages) FROM vocabulary WHERE {_BEGINS}", prefix)
    if matches <= MOST_MATCHES:
        return Completed(whole, whole)
    titled = db.column(f"{begun} AND titles ORDER BY titles DESC LIMIT 100", prefix)
    likely = _one_of_each_stem([word for word in titled if not is_stop_word(word)])[:LIKELIEST]
    # "file" is a word in its own right, but "f" and "com" are only on the way to one.
    finished = [word for word in query.words if word != prefix or len(word) > 3]
    if prefix in finished and words and stemmed[words[0]] == stemmed[prefix]:
        likely = []  # being rarer, they would outrank the word that is most likely meant
    quick = query._replace(words=finished, prefix="", titled=likely)
    return Completed(whole, quick if quick.expression else whole)


def telling_pairs(db: Db, query: Query) -> list[tuple[str, str]]:
    """Without the words that are all over a large home: where those stand is slow to find out."""
    common = set(db.column(f"{_AMONG} AND passages > ?", json.dumps(query.words), MOST_MATCHES))
    return [pair for pair in query.pairs if common.isdisjoint(pair)]


def begins_any(db: Db, prefix: str) -> bool:
    return bool(db.value(f"SELECT 1 FROM vocabulary WHERE {_BEGINS}", prefix))


def respelled(db: Db, word: str) -> str | None:
    """The commonest word that is one slip of the fingers away or, for a long word, about two."""
    if not (word.isalpha() and SHORTEST_TYPO <= len(word) <= 40):
        return None
    if found := db.value(f"{_AMONG} ORDER BY passages DESC, word", json.dumps(_slips(word))):
        return str(found)
    if len(word) < 2 * SHORTEST_TYPO:
        return None
    import difflib

    alike = f"SELECT word FROM vocabulary WHERE {_BEGINS} AND abs(length(word) - ?2) <= 2"
    close = difflib.get_close_matches(word, db.column(alike, word[0], len(word)), 1, 0.8)
    return close[0] if close else None


def _slips(word: str) -> list[str]:
    """With a letter dropped, two swapped, one changed or one added."""
    letters = {*string.ascii_lowercase, *word}
    if not word.isascii():  # an alphabet lies together, so the word's own letters lead to it
        letters |= {chr(ord(max(word)) + step) for step in range(-32, 33)}
    found = []
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        found += [head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]]
        found += [head + new + rest for new in letters for rest in (tail, tail[1:])]
    return [slip for slip in found if slip != word and slip.isalpha()]


def _one_of_each_stem(words: list[str]) -> list[str]:
    """A stem that stood in a query twice would count twice."""
    stemmed, first = stems(words), dict[frozenset[str], str]()
    for word in words:
        first.setdefault(frozenset(stemmed[word]), word)
    return list(first.values())
