"""An excerpt is a note that holds a passage of a project's file, under a header saying which.

The header is part of the text, so it survives a rename, a sync, an export and any other client.
"""

import re
from typing import NamedTuple

from circle_tui.checks.parsers.lines import with_lf

# The rest of a quotation's first and last line is kept up to this, for a minified file's sake.
MARGIN = 200
HEADER_LINES = 3

_HEADER = re.compile(r"Excerpt of: ([^\n]+)\nRepository: ([^\n]+)\n\n")


class Provenance(NamedTuple):
    """`path` is within the repository, and `project` is that repository's key."""

    path: str
    project: str


def provenance(note_text: str) -> Provenance | None:
    header = _HEADER.match(note_text)
    return Provenance(*header.groups()) if header else None


def written(origin: Provenance, passage: str) -> str:
    return f"Excerpt of: {origin.path}\nRepository: {origin.project}\n\n{passage}\n"


def passage_of(note_text: str) -> str:
    return with_lf(note_text).split("\n", HEADER_LINES)[-1].strip("\n")


def around(text: str, quotation: str) -> str | None:
    """The lines of `text` that hold `quotation`. Both have LF endings."""
    start = text.find(quotation)
    if start < 0 or not quotation.strip():
        return None
    end = start + len(quotation)
    before = text[max(start - MARGIN, 0) : start].rpartition("\n")[2]
    return before + quotation + text[end : end + MARGIN].partition("\n")[0]
