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
from circle_tui.store.fulltext import Filters as Filters
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise

EVERYTHING = Filters()


class Hit(NamedTuple):
    item: Item
    snippet: Snippet
    title_marks: list[tuple[int, int]]


class Results(NamedTuple):
    """`more`: there is a further page. `left_out` counts matches that are in conflict."""

    hits: list[Hit]
    more: bool
    left_out: int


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
    found, left_out = fulltext.ranked(db, query, filters, limit + 1, offset)
    highlighter = Highlighter(query)
    hits = []
    for item in found[:limit]:
        summary = summarise(db.load(item.revision), db.load)
        snippet = highlighter.snippet(summary.body, summary.start)
        hits.append(Hit(item, snippet, highlighter.marks(item.title)))
    return Results(hits, len(found) > limit, left_out)
