"""The format's parsers. Each reads a document once; a selector then names a fragment of it."""

from collections.abc import Sequence
from typing import Protocol

from circle_tui.checks.parsers.lines import Lines
from circle_tui.checks.text import decode
from circle_tui.format.kinds import MIB
from circle_tui.format.references import split_selector

TEXT_PARSER = "text@1"
JSON_PARSER = "json@1"
MARKDOWN_PARSER = "markdown@1"
PARSERS = (TEXT_PARSER, JSON_PARSER, MARKDOWN_PARSER)
MAX_PARSED_BYTES = 16 * MIB


class Document(Protocol):
    def select(self, segments: Sequence[str]) -> str | None: ...


def strict_text(content: bytes, media_type: str) -> str | None:
    """None when `content` is too large for the parsers, or is not in its declared encoding."""
    try:
        return decode(content, media_type, "strict") if len(content) <= MAX_PARSED_BYTES else None
    except UnicodeError:
        return None


def parse(content: bytes, media_type: str, parser: str) -> Document | None:
    """None when the parser is unknown or cannot read `content`."""
    # Nearly every ground uses text@1, so the other parsers load only when one is named.
    if parser == JSON_PARSER:
        from circle_tui.checks.parsers.json_values import read_json

        return read_json(content) if len(content) <= MAX_PARSED_BYTES else None
    if parser not in PARSERS or (text := strict_text(content, media_type)) is None:
        return None
    if parser == MARKDOWN_PARSER:
        from circle_tui.checks.parsers.markdown import Markdown

        return Markdown(text)
    return Lines(text)


def select(document: Document | None, selector: str) -> str | None:
    segments = split_selector(selector)
    found = document.select(segments) if document and segments else None
    return found and found.replace("\0", "")
