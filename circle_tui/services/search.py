"""Search over notes, entries and memories. It reads only the local store."""

from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.search.snippets import Highlighter
from circle_tui.search.snippets import Snippet as Snippet
from circle_tui.search.tokens import parse_query
from circle_tui.services.home import reads
from circle_tui.store import fulltext
from circle_tui.store.db import Db
from circle_tui.store.fulltext import Candidate
from circle_tui.store.fulltext import Filters as Filters
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise

EVERYTHING = Filters()
# This many of the best matches are arranged, whatever page is asked for, so that pages never
# overlap or skip. The rest follow in the order of their words' scores.
POOL = 100


class Hit(NamedTuple):
    item: Item
    snippet: Snippet
    title_marks: list[tuple[int, int]]


class Results(NamedTuple):
    """`more`: there is a further page. `left_out` counts matches that are in conflict.

    `notice` is a sentence to show once with the results, when a part of search did not work.
    """

    hits: list[Hit]
    more: bool
    left_out: int
    notice: str = ""


def refuse_filters(filters: Filters) -> None:
    """For a search on the Hub, which would otherwise seem to have heeded them."""
    if any(filters):
        raise CircleError(
            "usage", _("Filters work only in the scope `mine`."), _("Leave them out.")
        )


@reads
def search(
    db: Db,
    text: str,
    filters: Filters = EVERYTHING,
    *,
    limit: int = 10,
    offset: int = 0,
    typing: bool = False,
) -> Results:
    """Best first. With `typing`, the last word may be unfinished."""
    query = parse_query(text, typing=typing)
    if not query.expression:
        return Results([], False, 0)
    candidates = fulltext.ranked(db, query, filters, POOL)
    deeper = len(candidates) == POOL
    # Scores by meaning are blended into `candidates` here, before anything is favoured.
    notice = ""
    order = _arranged(candidates)
    end = offset + limit
    if deeper and len(order) <= end:
        placed = {each.item.id for each in order}
        rest = fulltext.ranked(db, query, filters, end + 1)
        order += [each for each in rest if each.item.id not in placed]
    highlighter = Highlighter(query)
    hits = [_hit(db, each, highlighter) for each in order[offset:end]]
    return Results(hits, len(order) > end, fulltext.in_conflict(db, query, filters), notice)


def _arranged(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: -each.score)


def _hit(db: Db, candidate: Candidate, highlighter: Highlighter) -> Hit:
    item = candidate.item
    summary = summarise(db.load(item.revision), db.load)
    return Hit(
        item, highlighter.snippet(summary.body, summary.start), highlighter.marks(item.title)
    )
