"""Which texts say much the same. Only texts that share rare words are ever compared."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, combinations
from sys import intern

from circle_tui.search.tokens import words_of
from circle_tui.services.lint.survey import Page, Survey

# Each text puts forward this many of its rarest shared words, and a word that more than
# `_CROWD` texts put forward pairs none of them. So the work grows with the number of texts.
_RAREST = 8
_CROWD = 6
_MIN_WORDS = 8
_READ = 20_000


def alike(survey: Survey, pages: list[Page], least: float) -> Iterator[tuple[float, Page, Page]]:
    """Pairs, each with the share of their words that both have, a rare word weighing more."""
    # As sets, each with its own copy of a word, these would be most of lint's memory.
    words = [tuple(map(intern, words_of(page.text[:_READ]))) for page in survey.each(pages)]
    texts_with = Counter(chain.from_iterable(words))
    weight = {word: math.log(1 + len(pages) / n) for word, n in texts_with.items()}
    by_rarity = sorted((n, word) for word, n in texts_with.items() if n > 1)
    rank = {word: place for place, (_n, word) in enumerate(by_rarity)}
    forward = defaultdict(list)
    for n, own in enumerate(survey.each(words)):
        if len(own) >= _MIN_WORDS:
            for word in sorted(filter(rank.__contains__, own), key=rank.__getitem__)[:_RAREST]:
                forward[word].append(n)
    groups = (group for group in forward.values() if len(group) <= _CROWD)
    votes = Counter(chain.from_iterable(combinations(group, 2) for group in groups))
    totals = [math.fsum(map(weight.__getitem__, own)) for own in words]
    for a, b in sorted(pair for pair, n in votes.items() if n > 1):
        shared = math.fsum(map(weight.__getitem__, set(words[a]).intersection(words[b])))
        if (share := shared / (totals[a] + totals[b] - shared)) >= least:
            yield share, pages[a], pages[b]
