"""Keeping what search reads in step with an item: its passages, their words, and its date."""

from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice

from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.search import periods, sections
from circle_tui.search.tokens import indexable
from circle_tui.store.db import Db
from circle_tui.store.summary import Summary
from circle_tui.store.vocabulary import Tally

# A row of `words` is one passage. Its id is the item's number, and then this many bits for its own.
PASSAGE_BITS = (sections.MOST - 1).bit_length()


def add(db: Db, n: int, revision: Obj, summaries: list[Summary], tally: Tally) -> None:
    for row, title, body in _rows(n, summaries):
        db.run("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)", row, title, body)
        tally.count(title, body, 1)
    if revision.kind is not Kind.FOLDER and (at := _date(db, revision, summaries[0])):
        db.run("INSERT INTO dates VALUES (?, ?)", n, at)


def forget(db: Db, n: int, summaries: list[Summary], tally: Tally) -> None:
    """The index holds no text, so forgetting a row takes the words it was given."""
    for row, title, body in _rows(n, summaries):
        db.run(
            "INSERT INTO words (words, rowid, title, body) VALUES ('delete', ?, ?, ?)",
            *(row, title, body),
        )
        tally.count(title, body, -1)
    db.run("DELETE FROM dates WHERE n = ?", n)


def _rows(n: int, summaries: list[Summary]) -> Iterator[tuple[int, str, str]]:
    passages = (
        (summary, passage)
        for summary in summaries
        for passage in sections.split(summary.body, summary.start)
    )
    for k, (summary, passage) in enumerate(islice(passages, sections.MOST)):
        title = summary.heading
        if title and passage.heading not in title:
            title += f" {passage.heading}"
        body = summary.body[passage.start : passage.end]
        yield n << PASSAGE_BITS | k, indexable(title), indexable(body)


def _date(db: Db, revision: Obj, summary: Summary) -> float | None:
    """The day that a note gives itself, or else when its text was last changed."""
    named = (summary.date, summary.title, revision.name) if revision.kind is Kind.NOTE else ()
    if day := next(filter(None, map(periods.date_in, named)), None):
        # At noon, it stays the same day in most other time zones.
        return datetime.combine(day, time(12)).timestamp()
    # Moving, marking or re-anchoring makes a revision, but says nothing new.
    while len(revision.parents) == 1:
        parent = db.load(revision.parents[0])
        if not parent.live or _said(parent) != _said(revision):
            break
        revision = parent
    return db.origin(revision.id).at


def _said(revision: Obj) -> object:
    body = revision.body
    return body.get("chunks"), body.get("markdown"), body.get("content", {}).get("statement")
