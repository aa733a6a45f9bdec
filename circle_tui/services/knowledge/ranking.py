"""The order of a search's results, once each candidate has a score for how well it matches."""

from collections import deque
from collections.abc import Iterable, Iterator

from circle_tui.search.forms import with_other_forms
from circle_tui.search.periods import Asked, Period
from circle_tui.search.tokens import Query, parse_query
from circle_tui.store import fulltext, vocabulary
from circle_tui.store.db import Db
from circle_tui.store.fulltext import WHOLE, Candidate, Filters

# This many of the best matches are arranged, whatever page is asked for, so that pages never
# overlap or skip. The rest follow in the order of their words' scores.
POOL = 100
# What a score is multiplied by.
IN_PERIOD = 2.0
NOT_CURRENT = 0.8
# The weight of words that stand together, beside that of the words themselves.
CLOSE = 0.1
# After this many, a log line takes at most every other place.
LOG_LINES = 2


def pool(db: Db, query: Query, filters: Filters, asked: Asked | None) -> list[Candidate]:
    """The best matches, and those that a crowd of log lines or of other times would keep out."""
    found = fulltext.ranked(db, query, filters, POOL)
    if len(found) == POOL:
        if not filters.layer and sum(map(_is_log, found)) > POOL // 2:
            found += fulltext.ranked(db, query, filters, POOL, log=False)
        if asked:
            found += fulltext.ranked(db, query, filters, POOL, during=asked.period)
    found = list({each.item.id: each for each in found}.values())
    if asked and asked.date:
        found = _dates_credited(db, found, asked, filters)
    pairs = vocabulary.telling_pairs(db, query)
    close = fulltext.closeness(db, pairs, (each.item.id for each in found))
    return [Candidate(item, score + CLOSE * close.get(item.id, 0), k) for item, score, k in found]


def with_all_from(
    db: Db, candidates: list[Candidate], period: Period, filters: Filters
) -> list[Candidate]:
    """For a query that is only a time: everything from then, above the matches of its words."""
    best = max((each.score for each in candidates), default=1)
    matched = {each.item.id: each for each in candidates}
    listed = [
        matched.pop(item.id, Candidate(item, 0, WHOLE))
        for item in fulltext.dated(db, period, filters, POOL)
    ]
    return [*(each._replace(score=each.score + best) for each in listed), *matched.values()]


def arranged(db: Db, candidates: list[Candidate], period: Period | None) -> list[Candidate]:
    ids = (each.item.id for each in candidates)
    timely = fulltext.dated_among(db, period, ids) if period else set()

    def worth(each: Candidate) -> float:
        favour = IN_PERIOD if each.item.id in timely else 1
        return each.score * favour * (1 if each.item.lifecycle == "current" else NOT_CURRENT)

    return list(_log_thinned(sorted(candidates, key=worth, reverse=True)))


def successors_first(db: Db, order: list[Candidate], filters: Filters) -> list[Candidate]:
    """Each item once, and what replaced it above it, whether or not that matched."""
    matched = {each.item.id: each for each in reversed(order)}
    placed: dict[str, Candidate] = {}
    for each in order:
        line = {each.item.id: each}
        id = each.item.successor
        while id and id not in line and id not in placed:
            newer = fulltext.admitted(db, [id], filters)
            if not newer:
                break
            line[id] = matched.get(id) or Candidate(newer[0], each.score, WHOLE)
            id = newer[0].successor
        for id in reversed(line):
            placed.setdefault(id, line[id])
    return list(placed.values())


def _dates_credited(
    db: Db, found: list[Candidate], asked: Asked, filters: Filters
) -> list[Candidate]:
    """To be from April 2020 is worth as much as to hold those words."""
    rest = with_other_forms(parse_query(asked.rest))
    timely = rest.expression and fulltext.ranked(db, rest, filters, POOL, during=asked.period)
    if not (timely and (mentions := fulltext.ranked(db, parse_query(asked.date), filters, 1))):
        return found
    credited = {each.item.id: each.score + mentions[0].score for each in timely}
    return [each._replace(score=max(each.score, credited.get(each.item.id, 0))) for each in found]


def _log_thinned(order: Iterable[Candidate]) -> Iterator[Candidate]:
    """By place, since no weight would do: a word that is in hundreds of lines scores nothing."""
    waiting, room = deque[Candidate](), LOG_LINES
    for each in order:
        if _is_log(each):
            waiting.append(each)
        else:
            yield each
            room = max(room, 1)
        if waiting and room:
            yield waiting.popleft()
            room -= 1
    yield from waiting


def _is_log(candidate: Candidate) -> bool:
    return candidate.item.layer == "log"
