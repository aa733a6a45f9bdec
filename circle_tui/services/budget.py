"""The one context budgeter: text for an agent, wrapped as labelled data and fitted to a size."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from circle_tui.checks.text import printable
from circle_tui.i18n import _

# A block is cut only if at least this many bytes of it can stay.
WORTH_KEEPING = 16

# Every wrapper is a `circle-` tag, and no text inside one may open or close such a tag. Writing
# `&lt;` would not do: Gemini CLI escapes the real wrappers in just that way.
_OWN_TAG = re.compile(r"(?:<|&lt;)(?=[^\w<]*circle-)", re.IGNORECASE)


class Block(NamedTuple):
    """`name` is what a person calls it; `labels` tell the agent where it comes from."""

    kind: str
    name: str
    text: str
    labels: Mapping[str, str]

    def wrapped(self) -> str:
        labels = "".join(
            f' {label}="{html.escape(_inert(" ".join(value.split())))}"'
            for label, value in self.labels.items()
        )
        return f"<circle-{self.kind}{labels}>\n{_inert(self.text)}\n</circle-{self.kind}>\n"


class Cut(NamedTuple):
    """A block that lost `bytes` of its text, or all of it."""

    block: Block
    bytes: int


class Fitted(NamedTuple):
    """`kept` has each block as it stands in `text`."""

    text: str
    kept: list[Block]
    cuts: list[Cut]


def size(text: str) -> int:
    return len(text.encode())


def note(text: str) -> str:
    """Circle's own words to the agent."""
    return f"<circle-note>{_inert(text)}</circle-note>\n"


def fit(
    blocks: Sequence[Block],
    limit: int,
    *,
    head: str = "",
    tail: str = "",
    weigh: Callable[[str], int] = size,
) -> Fitted:
    """`blocks` in their order, within `limit` (UTF-8 bytes by default), wrappers included.

    The first that does not fit is cut, the rest are left out, and a note says how much is gone.
    `head` comes only with a block; `tail` comes whenever there is room for it.
    """
    whole = "".join(block.wrapped() for block in blocks)
    if weigh(text := (whole and head + whole) + tail) <= limit:
        return Fitted(text, list(blocks), [])
    total = sum(size(block.text) for block in blocks)
    room = limit - weigh(head + _cut_note(total, total) + tail)
    kept: list[Block] = []
    cuts: list[Cut] = []
    for block in blocks:
        part = None if cuts else _shortened(block, room, weigh)
        if part:
            kept.append(part)
            room -= weigh(part.wrapped())
        if part != block:
            cuts.append(Cut(block, size(block.text) - size(part.text if part else "")))
    text = "".join([head * bool(kept), *(block.wrapped() for block in kept)])
    for closing in (_cut_note(sum(cut.bytes for cut in cuts), total) * bool(cuts), tail):
        text += closing * (weigh(text + closing) <= limit)
    return Fitted(text, kept, cuts)


def start_of(text: str, limit: int) -> str:
    """As many whole characters as `limit` bytes hold."""
    return text.encode()[: max(limit, 0)].decode(errors="ignore")


def _shortened(block: Block, room: int, weigh: Callable[[str], int]) -> Block | None:
    if weigh(block.wrapped()) <= room:
        return block
    marked = block._replace(labels={**block.labels, "cut": "true"})
    # Making text inert can lengthen it, so the longest start that fits has to be searched for.
    low, high = 0, size(block.text) - 1
    while low < high:
        middle = (low + high + 1) // 2
        fits = weigh(marked._replace(text=start_of(block.text, middle)).wrapped()) <= room
        low, high = (middle, high) if fits else (low, middle - 1)
    return marked._replace(text=start_of(block.text, low)) if low >= WORTH_KEEPING else None


def _cut_note(lost: int, total: int) -> str:
    told = _("Cut to fit: {lost:,} of {total:,} bytes were left out.")
    return note(told.format(lost=lost, total=total))


def _inert(text: str) -> str:
    return _OWN_TAG.sub("‹", printable(text))
