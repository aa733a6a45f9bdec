"""Whether an entry's quotations are in their sources, word for word, and where one is."""

import re
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from circle_tui.checks.parsers import (
    JSON_PARSER,
    MAX_PARSED_BYTES,
    PARSERS,
    TEXT_PARSER,
    Document,
    parse,
    select,
    strict_text,
)
from circle_tui.checks.parsers.lines import with_lf
from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.format.graph import bottom_up
from circle_tui.format.objects import Load, Obj, note_bytes
from circle_tui.format.references import join_selector, split_selector
from circle_tui.i18n import _

__all__ = [
    "PARSERS",
    "RULE_VERSION",
    "Location",
    "Reason",
    "Standing",
    "Verdict",
    "cited_by",
    "documents",
    "explain",
    "first_line",
    "fragment",
    "is_quoted",
    "lines_of",
    "locate",
    "verify",
    "wire_code",
]

# Stored statuses were observed under this rule, so raise the store's INDEX_VERSION with it.
RULE_VERSION = "1.0.0"

Documents = Callable[[str, str], Document | None]
Standing = Literal["current", "changed", "conflict"]

_MAX_SELECTOR = 4_000
_NOT_WHITE_SPACE = re.compile(r"[\S\x1c-\x1f]")  # Python counts these four as space; Unicode not
_READ_ERRORS = (OSError, CircleError)


class Reason(StrEnum):
    NO_SOURCE = "no_source"
    QUOTATION_NOT_FOUND = "quotation_not_found"
    UNKNOWN_PARSER = "unknown_parser"
    SOURCE_CHANGED = "source_changed"
    CONFLICT = "conflict"
    ENTRY_UNVERIFIED = "entry_unverified"
    NEEDS_HUB = "needs_hub"
    CHECK_NOT_FINISHED = "check_not_finished"


class Verdict(NamedTuple):
    """Each ground that fails, by its index, and why. The index is None when there is no ground."""

    reasons: tuple[tuple[int | None, Reason], ...]

    @property
    def verified(self) -> bool:
        return not self.reasons

    @property
    def reason(self) -> Reason | None:
        return self.reasons[0][1] if self.reasons else None


class Location(NamedTuple):
    """`quotation` is the text to store; `lines` are its first and last, counted from 1."""

    parser: str
    selector: str
    quotation: str
    lines: tuple[int, int] | None

    def ground(self, source: str, quotation: str) -> dict[str, str]:
        """The ground that cites this place, given the ids of the note and the quotation."""
        place = {"parser": self.parser, "selector": self.selector}
        return {"source": source, "quotation": quotation} | place


def documents(load: Load) -> Documents:
    """Parses a note's revision with a parser, and remembers the last few."""

    @lru_cache(maxsize=8)  # bounded, since a hundred grounds may each cite 16 MiB
    def document(source: str, parser: str) -> Document | None:
        note = load(source)
        if note.body["size"] > MAX_PARSED_BYTES:
            return None
        return parse(note_bytes(note, load), note.body["media_type"], parser)

    return document


def verify(
    entry: Obj, load: Load, standing: Callable[[Obj], Standing], parsed: Documents | None = None
) -> Verdict:
    """`standing` tells whether a cited revision is its item's only, unconflicted head."""
    verdicts: dict[str, Verdict] = {}
    document = parsed or documents(load)

    @cache
    def load_entry(id: str) -> Obj:
        return entry if id == entry.id else load(id)

    def check(ground: dict[str, str]) -> Reason | None:
        if "reference" in ground:
            return Reason.NEEDS_HUB
        if "entry" in ground:
            cited = load_entry(ground["entry"])
            passage = cited.body["content"]["statement"].replace("\0", "")
        elif ground["parser"] in PARSERS:
            cited = load(ground["source"])
            passage = select(document(cited.id, ground["parser"]), ground["selector"])
        else:
            return Reason.UNKNOWN_PARSER
        if not is_quoted(load(ground["quotation"]).data, passage):
            return Reason.QUOTATION_NOT_FOUND
        if (stands := standing(cited)) != "current":
            return Reason.CONFLICT if stands == "conflict" else Reason.SOURCE_CHANGED
        return _inherited(verdicts.get(cited.id)) if "entry" in ground else None

    def judge(grounds: list[dict[str, str]]) -> Verdict:
        reasons: list[tuple[int | None, Reason]] = [] if grounds else [(None, Reason.NO_SOURCE)]
        for index, ground in enumerate(grounds):
            try:
                if reason := check(ground):
                    reasons.append((index, reason))
            except _READ_ERRORS:
                reasons.append((index, Reason.CHECK_NOT_FINISHED))
        return Verdict(tuple(reasons))

    readable: dict[str, list[dict[str, str]]] = {}

    def cited_entries(id: str) -> list[str]:
        with suppress(*_READ_ERRORS):  # it then gets no verdict, which its citers report
            readable[id] = load_entry(id).body["grounds"]
        return [ground["entry"] for ground in readable.get(id, ()) if "entry" in ground]

    for id in bottom_up([entry.id], cited_entries):
        if id in readable:
            verdicts[id] = judge(readable[id])
    return verdicts[entry.id]


def wire_code(reason: Reason) -> str:
    codes = {
        Reason.UNKNOWN_PARSER: "SOURCE_UNAVAILABLE",
        Reason.CHECK_NOT_FINISHED: "SOURCE_RETRYABLE",
    }
    return codes.get(reason, "REFERENCE_UNRESOLVED")


def explain(reason: Reason) -> str:
    return {
        Reason.NO_SOURCE: _("It cites no source; add a quotation from a note."),
        Reason.QUOTATION_NOT_FOUND: _(
            "The quotation is not in its source word for word; copy it from the source again."
        ),
        Reason.UNKNOWN_PARSER: _(
            "This version of Circle cannot read the source the way it is cited; quote it again."
        ),
        Reason.SOURCE_CHANGED: _(
            "The source was edited, moved or deleted; check the statement and quote it again."
        ),
        Reason.CONFLICT: _("The source is in conflict; resolve that first."),
        Reason.ENTRY_UNVERIFIED: _("It cites an unverified entry; repair that one first."),
        Reason.NEEDS_HUB: _(
            "Only a Hub can check this reference; quote a note to verify it on this device."
        ),
        Reason.CHECK_NOT_FINISHED: _(
            "The check did not finish because a source could not be read; run `circle doctor`."
        ),
    }[reason]


def fragment(content: bytes, media_type: str, parser: str, selector: str) -> str | None:
    """The passage that `selector` names, or None if it names none."""
    return select(parse(content, media_type, parser), selector)


def locate(
    content: bytes, media_type: str, quotation: str, near: int | None = None
) -> Location | None:
    """A place where `quotation` verifies: its first, or the one closest to line `near`."""
    wanted = with_lf(quotation)
    if not _NOT_WHITE_SPACE.search(wanted) or (text := strict_text(content, media_type)) is None:
        return None
    return _in_lines(with_lf(text).replace("\0", ""), wanted, near or 1) or _in_json(
        content, wanted
    )


def with_own_spaces(text: str, quotation: str) -> str:
    """`quotation` as `text` has it, if only no-break spaces tell them apart: nobody sees those."""
    lines, wanted = with_lf(text), with_lf(quotation)
    if wanted in lines or (at := _spaced(lines).find(_spaced(wanted))) < 0:
        return quotation
    return lines[at : at + len(wanted)]


def _spaced(text: str) -> str:
    return text.replace("\xa0", " ").replace("\u202f", " ")


def cited_by(ground: dict[str, str]) -> str | None:
    """The revision of a note or entry that a ground names; a Hub's reference names none."""
    return ground.get("source") or ground.get("entry")


def first_line(ground: dict[str, str]) -> int | None:
    line = re.match("l/([0-9]{1,10})", ground.get("selector", ""))
    return int(line[1]) if line else None


def lines_of(ground: dict[str, str], quotation: str, text: str) -> tuple[int, int] | None:
    """The first and last line of a ground's quotation in `text`, which has LF endings."""
    found = _in_lines(text.replace("\0", ""), with_lf(quotation), first_line(ground) or 1)
    return found.lines if found and quotation.strip() else None


def is_quoted(quotation: bytes, passage: str | None) -> bool:
    try:
        text = quotation.decode()
    except UnicodeDecodeError:
        return False
    return passage is not None and text in passage and bool(_NOT_WHITE_SPACE.search(text))


def _inherited(cited: Verdict | None) -> Reason | None:
    if cited is None or {why for _index, why in cited.reasons} == {Reason.CHECK_NOT_FINISHED}:
        return Reason.CHECK_NOT_FINISHED
    return None if cited.verified else Reason.ENTRY_UNVERIFIED


def _in_lines(text: str, wanted: str, near: int) -> Location | None:
    # A fragment has no ending after its last line, so those around the quotation are not kept.
    wanted = wanted.strip("\n")
    height = wanted.count("\n")
    *above, rest = text.split("\n", max(near - 1, 0))
    pivot = len(text) - len(rest)
    starts = [text.find(wanted, pivot)]
    if above:
        starts.append(text.rfind(wanted, 0, pivot + len(wanted) - 1))
    firsts = [text.count("\n", 0, start) + 1 for start in starts if start >= 0]
    if not firsts:
        return None
    first = min(firsts, key=lambda line: max(line - near, near - line - height, 0))
    selector = f"l/{first}-{first + height}" if height else f"l/{first}"
    return Location(TEXT_PARSER, selector, wanted, (first, first + height))


def _in_json(content: bytes, wanted: str) -> Location | None:
    from circle_tui.checks.parsers.json_values import read_json

    document = read_json(content)
    for segments, value in document.strings() if document else ():
        value = value.replace("\0", "")
        if wanted in with_lf(value) and (selector := _storable_selector(segments)):
            any_ending = r"(?:\r\n?+|\n)".join(map(re.escape, wanted.split("\n")))
            if found := re.search(any_ending, value):
                return Location(JSON_PARSER, selector, found[0], None)
    return None


def _storable_selector(segments: tuple[str, ...]) -> str | None:
    """None for a path that an entry cannot hold: too long, with an empty name, or not in NFC."""
    selector = join_selector(segments)
    fits = len(selector.encode("utf-16-le", "replace")) <= 2 * _MAX_SELECTOR
    intact = normal_text(selector) == selector.encode(errors="replace").decode()
    return selector if fits and intact and split_selector(selector) else None
