"""The rules of a group: from the record of its turns to where it stands and who speaks next.

The record maps a turn's step to `{"receipt": ...}` or `{"failed": cause}`, and a question's step
to the answer. Nothing that a member wrote in prose is in it.
"""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, Literal, NamedTuple

from circle_tui.agents.receipts import Receipt

Mode = Literal["side-by-side", "discuss"]
Order = Literal["in-order", "as-requested"]
Outcome = Literal["completed", "partial", "blocked", "round-limit"]
State = Literal["waiting", "completed", "continue", "blocked", "needs-human", "silent", "paused"]
PROPOSALS = 0


class Rules(NamedTuple):
    members: Sequence[str]
    mode: Mode
    order: Order
    rounds: int
    writer: str | None


class Turn(NamedTuple):
    """A `reminder` asks only for the receipt that the member's last reply lacked."""

    step: str
    member: str
    round: int
    writes: bool
    reminder: bool


class Question(NamedTuple):
    step: str
    member: str
    text: str


class Stance(NamedTuple):
    """A member's last word. `note` is its reason, its question or the cause of its failure.

    Its request is `voided` if it named somebody unknown or paused.
    """

    state: State = "waiting"
    note: str = ""
    deliverable: str = ""
    voided: bool = False


class Ending(NamedTuple):
    """`by` is the member whose receipt, or silence, ended it."""

    outcome: Outcome
    by: str | None = None


def member_of(step: str) -> str:
    return step.rpartition(":")[2]


class Discussion:
    """It has turns that are `due` side by side, or else `questions`, or else an `ending`."""

    def __init__(self, rules: Rules, record: Mapping[str, Any]) -> None:
        self.rules = rules
        self.round = PROPOSALS
        self.owner = rules.writer or rules.members[0]
        self.stances = dict.fromkeys(rules.members, Stance())
        self.due: list[Turn] = []
        self.questions: list[Question] = []
        self._record = record
        self._requested: list[str] = []
        self.ending = self._discuss() if rules.mode == "discuss" else self._side_by_side()

    @property
    def active(self) -> list[str]:
        return [name for name, stance in self.stances.items() if stance.state != "paused"]

    def _side_by_side(self) -> Ending | None:
        self.round = 1
        if not self._hear(self.rules.members):
            return None
        states = {stance.state for stance in self.stances.values()}
        if states == {"completed"}:
            return Ending("completed")
        return Ending("blocked" if states == {"blocked"} else "partial")

    def _discuss(self) -> Ending | None:
        if not self._hear(self.rules.members):
            return None
        if silent := [name for name in self.active if self.stances[name].state == "silent"]:
            return Ending("partial", silent[0])
        for number in range(1, self.rules.rounds + 1):
            self.round = number
            for member in self._speakers():
                owned = member == self.owner
                if not self._hear([member]):
                    return None
                state = self.stances[member].state
                if state == "silent":
                    return Ending("partial", member)
                if owned and (state == "completed" or state == "blocked"):
                    return Ending(state, member)
        return Ending("round-limit" if self.active else "partial")

    def _speakers(self) -> list[str]:
        requested, self._requested = self._requested, []
        if self.rules.order == "in-order":
            return self.active
        wanted = dict.fromkeys(name for name in requested if name in self.active)
        return list(wanted) or [name for name in self.active if name == self.owner]

    def _hear(self, members: Sequence[str]) -> bool:
        """Whether all of them have had their say in this round."""
        for member in members:
            self._follow(member)
        if self.owner not in self.active and self.active:
            self.owner = self.active[0]
        return not (self.due or self.questions)

    def _follow(self, member: str) -> None:
        """One member's say, which a reminder or an answer makes longer than one turn."""
        reminder = False
        for n in count():
            step = f"turn:{self.round}:{n}:{member}"
            if (heard := self._record.get(step)) is None:
                writes = member == self.rules.writer and self.round != PROPOSALS and not reminder
                return self.due.append(Turn(step, member, self.round, writes, reminder))
            if "failed" in heard:
                self.stances[member] = Stance("paused", heard["failed"])
                return None
            if heard["receipt"] is None:
                if reminder:
                    self.stances[member] = Stance("silent")
                    return None
                reminder = True
                continue
            receipt, reminder = Receipt(*heard["receipt"]), False
            note = receipt.question if receipt.status == "needs-human" else receipt.reason
            self.stances[member] = Stance(receipt.status, note, receipt.deliverable)
            if receipt.status != "needs-human":
                return self._route(member, receipt)
            if f"answer:{step}" not in self._record:
                return self.questions.append(Question(f"answer:{step}", member, note))
            self.stances[member] = Stance()

    def _route(self, member: str, receipt: Receipt) -> None:
        # Proposals are written blind and at once, so none of them may steer the others.
        if receipt.status != "continue" or self.round == PROPOSALS or self.rules.mode != "discuss":
            return
        known = {name.casefold(): name for name in self.active}
        named = [*receipt.next, receipt.owner] if receipt.owner else receipt.next
        found = [known.get(name.strip().removeprefix("@").casefold(), "") for name in named]
        if not all(found):
            self.stances[member] = self.stances[member]._replace(voided=True)
            return
        if receipt.owner:
            self.owner = found.pop()
        self._requested += found
