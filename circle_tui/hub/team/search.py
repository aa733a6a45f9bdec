"""Searching entries. Only the index rows of the query's words are read, and only readable ones."""

import math
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from circle_tui.format.canonical import jcs
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json
from circle_tui.hub.team import entries, index, opened
from circle_tui.hub.team.personal import Personal, in_conflict, visible
from circle_tui.hub.team.schema import TEAM_SPACE, terms
from circle_tui.hub.team.visits import PAGE_BYTES, Offset, Scope, Visit, reading
from circle_tui.search.tokens import parse_query, thai_pieces

PAGE = 30


class Search(Request):
    search: Annotated[str, Field(min_length=1, max_length=200)]
    scope: Scope = "all"
    cursor: Offset | None = None


def search(call: Call, request: Search) -> Json:
    with reading(call) as visit:
        needs_own = request.scope in ("personal", "all") and visit.own.mode == "hub"
        if not needs_own or index.is_indexed(visit.own):
            return _search(visit, request)
    with call.writing() as own:
        if own.mode == "hub":
            index.build(own)
    with reading(call) as visit:
        return _search(visit, request)


def _search(visit: Visit, request: Search) -> Json:
    owners = {person.space: person for person in visible(visit, request.scope)}
    spaces = [*owners, TEAM_SPACE] if request.scope in ("team", "all") else [*owners]
    start = int(request.cursor or 0)
    hits = _ranked(visit, spaces, request.search, start)

    shown: dict[tuple[int, str], Json] = {}
    for space in {space for space, _subject in hits[:PAGE]}:
        subjects = [subject for place, subject in hits[:PAGE] if place == space]
        if space == TEAM_SPACE:
            views = {
                view["id"]: view for view in entries.views(visit, entries.rows(visit, subjects))
            }
        else:
            personal = Personal(visit, owners[space])
            views = personal.entries(head.id for head in personal.heads(subjects))
        shown |= {(space, subject): view for subject, view in views.items()}

    matches: list[Json] = []
    size = 0
    for hit in hits[:PAGE]:
        if size < PAGE_BYTES:
            matches.append(shown[hit])
            size += len(jcs(shown[hit]))
    return {"matches": matches, "next": str(start + len(matches)) if hits[len(matches) :] else None}


def _ranked(visit: Visit, spaces: list[int], text: str, start: int) -> list[tuple[int, str]]:
    query = parse_query(text)
    matching: list[sa.ColumnElement[bool]] = [
        terms.c.space.in_(spaces),
        terms.c.term.in_(sorted(index.terms_of([*query.words, *query.grams, *thai_pieces(text)]))),
    ]
    whole = [TEAM_SPACE, visit.own.id]
    if set(spaces) - set(whole):
        in_open_folder = sa.tuple_(terms.c.space, terms.c.folder).in_(opened.READABLE)
        matching.append(terms.c.space.in_(whole) | in_open_folder)
    # Rare words weigh more. Counting closed folders too would let the order betray them.
    counting = sa.select(terms.c.term, sa.func.count()).where(*matching).group_by(terms.c.term)
    counts = visit.own.run(counting, me=visit.me.id).all()
    if not counts:
        return []
    rarity = {term: round(1000 / math.log2(1 + count)) for term, count in counts}
    score = sa.func.sum(terms.c.weight * sa.case(rarity, value=terms.c.term))
    best = (
        sa.select(terms.c.space, terms.c.subject)
        .where(*matching)
        .group_by(terms.c.space, terms.c.subject)
        .having(~in_conflict(terms.c.space, terms.c.subject))
        .order_by(score.desc(), terms.c.space, terms.c.subject)
        .offset(start)
        .limit(PAGE + 1)
    )
    return [(row.space, row.subject) for row in visit.own.run(best, me=visit.me.id)]
