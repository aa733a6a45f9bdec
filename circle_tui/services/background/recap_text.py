"""What a recap asks, a bounded part at a time, and what it accepts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from circle_tui.checks import excerpts
from circle_tui.checks.transcripts import Said
from circle_tui.i18n import _
from circle_tui.services.background.consulting import FRAME, BadAnswer, Shape, parsed, verbatim
from circle_tui.services.briefing.budget import Block
from circle_tui.store.items import Item

PART = 40_000
MAX_ENTRIES = 12
_WRAPPER = 80

_TASK = f"""Below is part of a conversation between a user and coding agents. Note down what will \
still be useful in a later session:
- a conclusion: something established about the project, a decision and its reason, a constraint;
- a lesson: what went wrong or worked, and what to do next time.
Leave out progress, plans, guesses, what matters only to this task, and what a circle-entry says \
already. Most parts have few such things, and many have none.

Write each statement so that it stands alone, with every condition under which it holds, in the \
conversation's language. Copy `quote` word for word from the one message that shows it best. Give \
`supersedes` only if the conversation shows that a circle-entry no longer holds.

{FRAME}{{"entries": [{{"type": "conclusion" or "lesson", "statement": "…", "message": "its id", \
"quote": "…", "supersedes": "an entry's id" or null}}]}}
At most {MAX_ENTRIES} entries; an empty list is a good answer.

"""


class _Entry(Shape):
    type: Literal["conclusion", "lesson"]
    statement: Annotated[str, Field(min_length=1, max_length=2000)]
    message: str
    quote: Annotated[str, Field(min_length=4, max_length=4000)]
    supersedes: str | None = None


class _Answer(Shape):
    entries: Annotated[list[_Entry], Field(max_length=MAX_ENTRIES)]


class Part(NamedTuple):
    """Once it is handled, so is every message up to `through`."""

    name: str
    said: list[Said]
    through: int


class Learnt(NamedTuple):
    """`passage` is the lines that hold `quote`."""

    is_lesson: bool
    statement: str
    quote: str
    passage: str
    speaker: str
    supersedes: Item | None


def parts(said: Iterable[Said]) -> Iterator[Part]:
    """A message too long for one part gets parts of its own, so none is ever begun twice."""
    held: list[Said] = []
    size = 0
    for each in said:
        if held and size + len(each.text) + _WRAPPER > PART:
            yield Part(f"{held[0].n}-{held[-1].n}", held, held[-1].n)
            held, size = [], 0
        if len(each.text) <= PART:
            held.append(each)
            size += len(each.text) + _WRAPPER
            continue
        start = 0
        while start < len(each.text):
            end = start + PART
            if end < len(each.text):
                end = each.text.rfind("\n", start + PART // 2, end) + 1 or end
            piece = each._replace(text=each.text[start:end])
            yield Part(f"{each.n}+{start}", [piece], each.n - (end < len(each.text)))
            start = end
    if held:
        yield Part(f"{held[0].n}-{held[-1].n}", held, held[-1].n)


def prompt(part: Part, known: Sequence[Item]) -> str:
    blocks = [Block("entry", "", item.title, {"id": f"e{n}"}) for n, item in enumerate(known, 1)]
    blocks += [
        Block("message", "", s.text, {"id": f"m{s.n}", "from": s.speaker}) for s in part.said
    ]
    return _TASK + "".join(block.wrapped() for block in blocks)


def learnt(part: Part, known: Sequence[Item], answer: str) -> list[Learnt]:
    messages = {f"m{each.n}": each for each in part.said}
    entries = {f"e{n}": item for n, item in enumerate(known, 1)}
    found = []
    for n, entry in enumerate(parsed(_Answer, answer).entries, 1):
        if entry.message not in messages or (entry.supersedes and entry.supersedes not in entries):
            raise BadAnswer(_("entry {n} names an id that was not given").format(n=n))
        said = messages[entry.message]
        if not (quote := verbatim(entry.quote, said.text)):
            raise BadAnswer(_("the quote of entry {n} is not in its message").format(n=n))
        passage, old = (
            excerpts.around(said.text, quote) or quote,
            entries.get(entry.supersedes or ""),
        )
        found.append(
            Learnt(entry.type == "lesson", entry.statement, quote, passage, said.speaker, old)
        )
    return found
