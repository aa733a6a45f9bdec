"""The one context budgeter: text for an agent, wrapped as labelled data and fitted to a size."""

import html
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from circle_tui.checks.text import printable
from circle_tui.i18n import _

# A block is cut only if at least this many bytes of it can stay.
WORTH_KEEPING = 16

# Every wrapper is a `circle-` tag, and no text inside one may open or close such a tag. Writing
# `&lt;` would not do: Gemini CLI escapes the real wrappers in just that way.
_OWN_TAG = re.compile(r"(?:<|&lt;)(?=[^\w<]*circle-)", re.IGNORECASE)
# A word's stem, a few digits, or any other one character but a space.
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[0-9]{1,2}|[^ ]")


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


class Quota(NamedTuple):
    """Parts of a limit: what a group gets if it has that much, and what it never passes."""

    least: float = 0
    most: float = 1


def tokens(text: str) -> int:
    """An estimate, since each model counts in its own way."""
    return max(len(_TOKEN.findall(text)), -(-size(text) // 4))


def clipped(text: str, limit: int) -> str:
    """Its start, within `limit` tokens."""
    if tokens(text) <= limit:
        return text
    text = text[: limit * 4]
    while text and tokens(text + "…") > limit:
        text = text[: -1 - len(text) // 16]
    return text.rstrip() + "…"


def share(
    groups: Mapping[str, Iterator[str]], limit: int, quotas: Mapping[str, Quota], spent: int = 0
) -> dict[str, list[str]]:
    """The first lines of each group that fit in `limit` tokens, of which `spent` are gone.

    Each group gets its least. What is left goes to the groups in their order, each up to its most.
    """
    kept: dict[str, list[str]] = {name: [] for name in groups}
    used = dict.fromkeys(groups, 0)
    ahead = {name: next(lines, None) for name, lines in groups.items()}

    def take(name: str, enough: float) -> None:
        most = limit * quotas.get(name, Quota()).most
        while (line := ahead[name]) and used[name] < enough:
            cost = tokens(_inert(line))
            if used[name] + cost > most or spent + sum(used.values()) + cost > limit:
                return
            kept[name].append(line)
            used[name] += cost
            ahead[name] = next(groups[name], None)

    for name in groups:
        take(name, limit * quotas.get(name, Quota()).least)
    for name in groups:
        take(name, limit)
    return kept


def evenly(wants: Sequence[int], room: int) -> list[int]:
    """`room` in equal parts, where what one does not want goes to the others."""
    given = [0] * len(wants)
    for served, n in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        given[n] = min(wants[n], max(room, 0) // (len(wants) - served))
        room -= given[n]
    return given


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
