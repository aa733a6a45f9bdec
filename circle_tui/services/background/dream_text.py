"""What a dream asks, and what it accepts. An entry goes by its place in the batch: e1, e2, …"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from circle_tui.checks import conditions
from circle_tui.checks.conditions import Condition
from circle_tui.checks.credentials.masking import masked
from circle_tui.i18n import _
from circle_tui.services.background.consulting import FRAME, BadAnswer, Shape, parsed
from circle_tui.services.briefing.budget import Block

MAX_STATEMENT = 4000

_SURVEY = f"""Below are entries of one knowledge base. Find what would tidy it:
- merge: entries that state the same thing. Write one statement that replaces them. Divide each \
entry's whole text into `conditions`: `text` is copied from the entry, and `kept` from your \
statement, where it says the same. Keep every number, name, limit and exception, and add none. \
Entries that apply to different cases are not merged.
- retire: an entry about one past occasion, of no use later. Give the reason.
- contradiction: two entries that cannot both hold. Give the reason, and do not choose.
Each finding includes an entry marked changed, and no entry is in two. In doubt, leave it alone.

{FRAME}{{"findings": [{{"type": "merge", "ids": ["e1", "e2"], "statement": "…", "conditions": \
[{{"id": "e1", "text": "…", "kept": "…"}}]}}, {{"type": "retire", "ids": ["e3"], "reason": "…"}}, \
{{"type": "contradiction", "ids": ["e4", "e5"], "reason": "…"}}]}}

"""
_AUDIT = f"""Each circle-merged statement below is to replace the circle-entry texts that follow \
it. Judge whether it keeps every claim, condition and exception of each, and adds nothing.

{FRAME}{{"sound": ["the id of each that does"]}}

"""


class Seen(NamedTuple):
    """An entry as the dream found it."""

    id: str
    revision: str
    changed: bool
    statement: str
    applies: str


class _Condition(Shape):
    id: str
    text: str
    kept: str


class Finding(Shape):
    """`ids` are the agent's, and `entries` what they stand for."""

    type: Literal["merge", "retire", "contradiction"]
    ids: Annotated[list[str], Field(min_length=1, max_length=10)]
    statement: Annotated[str, Field(max_length=MAX_STATEMENT)] = ""
    reason: Annotated[str, Field(max_length=1000)] = ""
    conditions: list[_Condition] = Field(default_factory=list)

    def entries(self, batch: Sequence[Seen]) -> list[Seen]:
        return [batch[int(id[1:]) - 1] for id in self.ids]

    def conditions_of(self, id: str) -> list[Condition]:
        return [Condition(each.text, each.kept) for each in self.conditions if each.id == id]


class _Findings(Shape):
    findings: list[Finding]


class _Audit(Shape):
    sound: list[str]


def survey(batch: Sequence[Seen]) -> str:
    blocks = []
    for n, seen in enumerate(batch, 1):
        labels = {"id": f"e{n}", "changed": "yes" * seen.changed, "applies": seen.applies}
        given = {name: value for name, value in labels.items() if value}
        blocks.append(Block("entry", "", masked(seen.statement), given))
    return _SURVEY + "".join(block.wrapped() for block in blocks)


def findings(batch: Sequence[Seen], answer: str) -> list[dict[str, Any]]:
    found = parsed(_Findings, answer).findings
    named = [id for each in found for id in each.ids]
    if not set(named) <= {f"e{n}" for n in range(1, len(batch) + 1)}:
        raise BadAnswer(_("it names an id that was not given"))
    if len(set(named)) < len(named):
        raise BadAnswer(_("an entry is in two findings"))
    for each in found:
        n = len(each.ids)
        fits = {"merge": n > 1, "retire": n == 1, "contradiction": n == 2}[each.type]
        if not (fits and (each.statement if each.type == "merge" else each.reason)):
            raise BadAnswer(_("a finding lacks its text, or has the wrong number of ids"))
        if masked(text := f"{each.statement}\n\n{each.reason}") != text:
            raise BadAnswer(_("it holds a credential"))
    # What only older entries show was put to the person before.
    return [each.model_dump() for each in found if any(s.changed for s in each.entries(batch))]


def fault(merge: Finding, entries: Sequence[Seen]) -> str | None:
    given = zip(merge.ids, entries, strict=True)
    return conditions.fault(
        merge.statement, [(s.statement, merge.conditions_of(n)) for n, s in given]
    )


def merge_text(n: int, merge: Finding, entries: Sequence[Seen]) -> str:
    blocks = [Block("merged", "", merge.statement, {"id": f"g{n}"})]
    blocks += [Block("entry", "", masked(seen.statement), {}) for seen in entries]
    return "".join(block.wrapped() for block in blocks)


def audit(merges: dict[int, str]) -> str:
    return _AUDIT + "\n".join(merges.values())


def sound(merges: dict[int, str], answer: str) -> list[int]:
    named = parsed(_Audit, answer).sound
    if not set(named) <= {f"g{n}" for n in merges}:
        raise BadAnswer(_("it names an id that was not given"))
    return [int(id[1:]) for id in named]
