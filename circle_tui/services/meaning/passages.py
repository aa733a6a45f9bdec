"""An item's passages as the models read them: those of keyword search, each under its titles."""

from circle_tui.search import sections
from circle_tui.store.db import Db
from circle_tui.store.summary import summarise


def texts(db: Db, revision: str) -> list[str]:
    summary = summarise(db.load(revision), db.load)
    title = summary.title if summary.heading else ""  # an entry's title only repeats its text
    found = []
    for passage in sections.split(summary.body, summary.start):
        heading = passage.heading if passage.heading not in title else ""
        text = summary.body[max(passage.start, summary.start) : passage.end].strip()
        found.append(": ".join(filter(None, [title, heading, text])))
    return found
