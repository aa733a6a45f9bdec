"""Search over notes, entries and memories. It reads only the local store."""

import re
from datetime import date
from typing import Any, NamedTuple

from circle_tui.checks.marks import LAYERS as LAYERS
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.search import periods, sections, spans
from circle_tui.search.forms import with_other_forms
from circle_tui.search.snippets import Highlighter
from circle_tui.search.snippets import Snippet as Snippet
from circle_tui.search.tokens import Query, fold, is_name, parse_query, says_anything
from circle_tui.services import meaning
from circle_tui.services.home import Home
from circle_tui.services.knowledge import ranking
from circle_tui.services.knowledge.addresses import address
from circle_tui.store import fulltext, vocabulary
from circle_tui.store.db import Db
from circle_tui.store.fulltext import WHOLE, Candidate
from circle_tui.store.fulltext import Filters as Filters
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise

EVERYTHING = Filters()
MOST_TYPOS = 8


class Part(NamedTuple):
    """The passage of a long note that matched, and the heading it is under."""

    heading: str
    span: spans.Span

    @property
    def label(self) -> str:
        first, last = self.span[:2]
        lines = _("line {first}") if first == last else _("lines {first}–{last}")
        return ", ".join(filter(None, [self.heading, lines.format(first=first, last=last)]))


class Hit(NamedTuple):
    item: Item
    snippet: Snippet
    title_marks: list[tuple[int, int]]
    part: Part | None = None

    @property
    def address(self) -> str:
        return address(self.item, self.part.span if self.part else None)

    def json(self) -> dict[str, Any]:
        members = self.item.json() | {"address": self.address, "snippet": self.snippet.text}
        if self.part:
            members |= {"section": self.part.heading} if self.part.heading else {}
            members |= {"lines": list(self.part.span[:2])}
        return members


class Results(NamedTuple):
    """`more`: there is a further page. `left_out` counts matches that are in conflict.

    `notice` is a sentence to show once with the results, when a part of search did not work.
    `instead` is what was searched for, when the query found nothing and had a typo.
    """

    hits: list[Hit]
    more: bool
    left_out: int
    notice: str = ""
    instead: str = ""

    @property
    def remarks(self) -> list[str]:
        """What a person should be told beside the hits."""
        mended = _("Searched for “{words}” instead.").format(words=self.instead)
        return list(filter(None, [self.instead and mended, self.notice]))


def refuse_filters(filters: Filters) -> None:
    """For a search on the Hub, which would otherwise seem to have heeded them."""
    if any(filters):
        raise CircleError(
            "usage", _("Filters work only in the scope `mine`."), _("Leave them out.")
        )


async def search(
    home: Home,
    text: str,
    filters: Filters = EVERYTHING,
    *,
    limit: int = 10,
    offset: int = 0,
    typing: bool = False,
    by_layer: bool = False,
    by_meaning: bool | None = None,
    wait: bool = True,
) -> Results:
    """Best first. With `typing`, the last word may be unfinished.

    `by_layer` groups the page, and changes nothing about what is on it. Where search by meaning
    is on, it takes part unless `by_meaning` says no, or by default unless the person is `typing`.
    Without `wait`, it takes no part while its models load.
    """
    wanted = not typing if by_meaning is None else by_meaning
    blend = wanted and not is_name(text) and not meaning.why_off(home)
    loading = blend and not wait and await meaning.loading(home)
    models = home if blend and not loading else None

    def run(db: Db) -> Results:
        return _search(db, text, filters, limit, offset, typing, by_layer, models)

    results = await (home.store.read_aside(run) if models else home.store.read(run))
    if loading and not results.notice:
        told = _("These match by words alone: search by meaning is still loading.")
        return results._replace(notice=told)
    return results


def _search(
    db: Db,
    text: str,
    filters: Filters,
    limit: int,
    offset: int,
    typing: bool,
    by_layer: bool,
    models: Home | None,
) -> Results:
    """`models` is the home whose models take part, if any do."""
    asked = periods.asked_for(fold(text), date.today())
    period = asked.period if asked else None
    only_a_time = bool(asked and not says_anything(asked.rest))
    words = asked.rest if asked and not (asked.date or only_a_time) else text
    query, quick = vocabulary.completed(db, with_other_forms(parse_query(words, typing=typing)))
    if not query.expression:
        return Results([], False, 0)
    candidates = ranking.pool(db, quick, filters, asked)
    deeper, instead = len(candidates) >= ranking.POOL or quick != query, ""
    typos = {} if candidates or deeper or only_a_time or is_name(text) else _typos(db, query)
    if typos and not (models and meaning.is_no_typo(models, db, words, _mended(words, typos))):
        query = parse_query(_mended(words, typos))
        candidates = ranking.pool(db, query, filters, asked)
        deeper = len(candidates) >= ranking.POOL
        instead = _mended(text, typos) if candidates else ""
    notice = ""
    if models and not only_a_time:
        candidates, notice = meaning.blended(models, db, instead or words, candidates, filters)
    listed = period if only_a_time or not (candidates or deeper) else None
    if listed:
        candidates = ranking.with_all_from(db, candidates, listed, filters)
        if candidates and not only_a_time:
            notice = _("Nothing matches the words. These are from that time.")
    order = ranking.successors_first(db, ranking.arranged(db, candidates, period), filters)
    end = offset + limit
    if len(order) <= end:
        if listed:
            dated = fulltext.dated(db, listed, filters, end + 1)
            order += [Candidate(item, 0, WHOLE) for item in dated]
        if deeper:
            order += fulltext.ranked(db, query, filters, end + 1)
        order = ranking.successors_first(db, order, filters)
    highlighter = Highlighter(query)
    hits = [_hit(db, each, highlighter) for each in order[offset:end]]
    if by_layer:
        hits.sort(key=lambda hit: [*LAYERS, None].index(hit.item.layer))
    left_out = fulltext.in_conflict(db, query, filters)
    return Results(hits, len(order) > end, left_out, notice, instead)


def _typos(db: Db, query: Query) -> dict[str, str]:
    """The words that are nowhere in the home, each with what was probably meant."""
    unknown = [word for word in query.words[:MOST_TYPOS] if not fulltext.is_known(db, word)]
    meant = {word: vocabulary.respelled(db, word) for word in unknown}
    # A filter may have hidden the word that is still being typed, which is no reason to mend it.
    if query.prefix and vocabulary.begins_any(db, query.prefix):
        meant.pop(query.prefix, None)
    return {word: other for word, other in meant.items() if other}


def _mended(text: str, typos: dict[str, str]) -> str:
    return re.sub(r"[^\W_]+", lambda word: typos.get(fold(word[0]), word[0]), text)


def _hit(db: Db, candidate: Candidate, highlighter: Highlighter) -> Hit:
    item = candidate.item
    summary = summarise(db.load(item.revision), db.load)
    text, title_marks = sections.lined(summary.body), highlighter.marks(item.title)
    passages = sections.split(text, summary.start)
    passage = passages[min(candidate.passage, len(passages) - 1)]
    inside = text[passage.start : passage.end]
    snippet = highlighter.snippet(inside, max(summary.start - passage.start, 0))
    part = None
    only_title = title_marks and not (snippet.marks or highlighter.marks(passage.heading))
    if only_title or candidate.passage == WHOLE:
        snippet = highlighter.snippet(text[: passages[0].end], summary.start)
    else:
        snippet = snippet._replace(line=snippet.line + passage.first_line - 1)
        if len(passages) > 1 and item.kind != "entry":
            part = Part(passage.heading, spans.covering(text, passage.start, passage.end))
    return Hit(item, snippet, title_marks, part)
