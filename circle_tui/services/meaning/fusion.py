"""One score from an item's words, its meaning, its neighbours, and a reranker's judgement."""

import re
from itertools import islice
from typing import NamedTuple

import numpy as np

from circle_tui.search.tokens import CJK
from circle_tui.services.knowledge.ranking import POOL
from circle_tui.services.meaning import passages
from circle_tui.services.meaning.models import Embedder, Reranker, Vector
from circle_tui.services.meaning.table import Table
from circle_tui.store import fulltext, vectors
from circle_tui.store.db import Db
from circle_tui.store.fulltext import Candidate, Filters
from circle_tui.store.items import Item

# The share of meaning in a score; the rest is the words'.
MEANING = 0.3
# Matching by characters already forgives other wording, and leaves a small model less to add.
MEANING_IN_CJK = 0.1
# A cosine below this is no likeness at all.
UNRELATED = 0.3
# With no words to bear it out, it takes more.
UNRELATED_ALONE = 0.45
# By this much a query must be nearer to a passage than its respelling is, to stand as typed.
NO_TYPO = 0.05
# How far a perfect neighbour, one or two places away, lifts a score towards the top.
NEIGHBOURS = {1: 0.5, 2: 0.25}
RERANKED = 20
RERANKER = 0.5


class Sense(NamedTuple):
    """A query's cosine with each passage, the least that counts, and its share in a score."""

    cosines: Vector
    least: float
    weight: float


def sense(embedder: Embedder, table: Table, text: str, *, alone: bool) -> Sense:
    """A passage has to be more like the query than nonsense is."""
    query, least = embedder.vector(text, "query"), UNRELATED_ALONE if alone else UNRELATED
    if re.search(f"[{CJK}]", text):  # whose short words all look like nonsense
        return Sense(table.cosines(query), least, MEANING_IN_CJK)
    return Sense(table.cosines(query), max(least, float(query @ embedder.nonsense)), MEANING)


def is_no_typo(typed: Sense, respelled: Sense) -> bool:
    rival = respelled.cosines.max(initial=0) + NO_TYPO
    return bool(typed.cosines.max(initial=0) > max(typed.least, rival))


def after(words: list[Candidate], blended: list[Candidate]) -> list[Candidate]:
    """The matches by words as they stand, and well below them what only means the same."""
    matched = {each.item.id for each in words}
    scale = min((each.score for each in words), default=1) / 2
    rest = (each for each in blended if each.item.id not in matched)
    return [*words, *(each._replace(score=each.score * scale) for each in rest)]


def fused(
    db: Db, table: Table, query: Sense, found: list[Candidate], filters: Filters
) -> list[Candidate]:
    """Scores from 0 to 1. Words count from zero, and cosines from the last one in the pool."""
    cosines, least, weight = query
    near = _nearest(db, table, query, filters)
    by_words = {each.item.id: each for each in found}
    pool = {each.item.id: each.item for each in found} | {item.id: item for item in near}
    waiting = vectors.waiting_among(db, list(pool))
    likeness = {id: cosines[table.span(id)] for id in pool if id not in waiting}
    best_words = max((each.score for each in found), default=1)
    best = max((float(each.max()) for each in likeness.values() if each.size), default=0)
    floor = float(cosines[table.span(near[-1].id)].max()) if len(near) == POOL else least
    scored = []
    for id, item in pool.items():
        matched = by_words.get(id)
        words, passage = (matched.score / best_words, matched.passage) if matched else (0, 0)
        # Without vectors, or when nothing is alike, the words speak for the meaning too.
        meaning = words
        if (own := likeness.get(id)) is not None and own.size and best > floor:
            shares = np.maximum(own - floor, 0) / (best - floor)
            meaning = float(shares.max())
            # The passage with the words stands, unless they are weak and another means more.
            passage = min(passage, len(own) - 1)
            if weight * (meaning - shares[passage]) > (1 - weight) * words:
                passage = int(shares.argmax())
        if (score := (1 - weight) * words + weight * meaning) or matched:
            scored.append(Candidate(item, score, passage))
    return scored


def with_neighbours(db: Db, table: Table, found: list[Candidate]) -> list[Candidate]:
    """In a series, the answer often stands beside the note that has the question's words."""
    scores = {each.item.id: each.score for each in found}

    def lifted(each: Candidate) -> Candidate:
        lift = sum(
            weight * max((scores.get(id, 0) for id in table.beside(db, each.item, far)), default=0)
            for far, weight in NEIGHBOURS.items()
        )
        return each._replace(score=each.score + (1 - each.score) * lift)

    return [lifted(each) for each in found]


def reranked(db: Db, reranker: Reranker, query: str, found: list[Candidate]) -> list[Candidate]:
    order = sorted(found, key=lambda each: -each.score)
    top = order[:RERANKED]
    if len(top) < 2 or not reranker.reads(query):
        return found
    texts = {n: _text(db, each) for n, each in enumerate(top)}
    readable = {n: text for n, text in texts.items() if reranker.reads(text)}
    judged = dict(zip(readable, reranker.scores(query, list(readable.values())), strict=True))
    low, high = min(judged.values(), default=0), max(judged.values(), default=0)
    if low == high:
        return found
    best, last = top[0].score, top[-1].score
    for n, each in enumerate(top):
        if n in judged:
            share = (judged[n] - low) / (high - low)
        else:  # what it cannot read is judged as it stood
            share = (each.score - last) / (best - last or 1)
        order[n] = each._replace(score=each.score + RERANKER * best * share)
    return order


def _nearest(db: Db, table: Table, query: Sense, filters: Filters) -> list[Item]:
    """The pool's worth that the filters admit, best first."""
    ids, step = table.nearest(query.cosines, query.least), POOL
    found: list[Item] = []
    while len(found) < POOL and (some := list(islice(ids, step))):
        admitted = {item.id: item for item in fulltext.admitted(db, some, filters)}
        found += [admitted[id] for id in some if id in admitted]
        step *= 2
    return found[:POOL]


def _text(db: Db, candidate: Candidate) -> str:
    texts = passages.texts(db, candidate.item.revision)
    return texts[min(candidate.passage, len(texts) - 1)]
