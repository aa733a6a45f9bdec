"""Taking the Hub's copy in a new epoch: what it no longer has goes, and unsent edits stay.

The Hub is never told what was erased. This home works that out from how the two copies differ,
erases the same, and so comes to hold the Hub's revisions, with its own unsent ones on top.
"""

import re
from collections import defaultdict
from functools import partial
from itertools import chain
from typing import NamedTuple

from circle_tui.checks import erasure
from circle_tui.checks.erasure import MARK, Traces
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.remote import modes
from circle_tui.services.remote.asking import asking
from circle_tui.services.upkeep import erasing
from circle_tui.services.upkeep.erasing import Findings, Target
from circle_tui.store.db import Db
from circle_tui.store.rewriting import Rewrite, revision_ids
from circle_tui.sync import ledger, peek


class Copy(NamedTuple):
    """The ids of the Hub's revisions, and those of its objects that this home lacks."""

    revisions: set[str]
    fetched: dict[str, Obj]


class Adoption(NamedTuple):
    offer: modes.Offer
    copy: Copy
    target: Target
    findings: Findings

    @property
    def description(self) -> str:
        new_lines = _("Of one to a removed note, the new lines stay, in a note named {mark}.")
        new_lines = new_lines.format(mark=MARK)
        return "\n".join(
            [
                _("The Hub's new copy lacks things that this home once synced."),
                *self.findings.lines,
                _("Edits that were never sent are kept, less the erased text, and then uploaded."),
                *[new_lines] * bool(self.target.items),
                _("This cannot be undone."),
                "",
                *self.findings.remains,
            ]
        )


async def plan(home: Home, offer: modes.Offer) -> Adoption | None:
    """None when the Hub has all that this home ever synced, or is empty."""
    if offer.state.mode != "hub" or not offer.state.snapshot:
        return None
    async with asking(home) as (binding, hub), peek.visiting(hub, binding, home.world) as visit:
        theirs, ours = await peek.revisions(visit), set(await home.store.read(revision_ids))
        touched = await home.store.read(_items_of_sent, ours - theirs)
        if not touched:
            return None
        fetched = await peek.fetch(visit, theirs - ours)
        named = {id for new in fetched.values() if new.item_id in touched for id in new.edges}
        fetched |= await peek.fetch(visit, named - theirs)
    copy = Copy(theirs, fetched)

    def look(db: Db) -> Adoption:
        gone = touched - {(fetched.get(id) or db.load(id)).item_id for id in theirs}
        gone -= set(db.column("SELECT id FROM folders"))
        learnt = _Learning(db, gone, copy).plan()
        target = Target(sorted(gone | (touched & learnt.remnants())), learnt.phrases)
        findings = erasing.survey(_Adopting(db, target, copy).plan(), home.path)
        return Adoption(offer, copy, target, findings)

    return await home.store.read_aside(look)


async def adopt(home: Home, adoption: Adoption) -> str:
    """Only for a yes from the person. The next sync does the rest. Returns what remains where."""
    await modes.expect(home, adoption.offer)

    def rewritten(db: Db) -> Rewrite:
        modes.agree(db, adoption.offer, home.world.now())
        db.set_fact(erasing.UNFINISHED, {"remains": adoption.findings.remains})
        return _Adopting(db, adoption.target, adoption.copy).plan()

    await erasing.carry_out(home, adoption.target, rewritten)
    return await erasing.conclude(home)


def _items_of_sent(db: Db, ids: set[str]) -> set[str]:
    return {db.load(id).item_id for id in ids if ledger.was_sent(db, id)}


class _Learning(Rewrite):
    """Finds `phrases`: a guess counts only if it yields the very revision that the Hub has."""

    def __init__(self, db: Db, gone: set[str], copy: Copy) -> None:
        super().__init__(db, gone)
        self._copy = copy
        self._theirs = defaultdict(list)
        for new in copy.fetched.values():
            if new.kind is not Kind.BYTES:
                self._theirs[new.item_id, *new.parents].append(new)

    def remnants(self) -> set[str]:
        """Erased items of which the Hub has only the lines that another device had not sent."""
        held = [*self.kept, *(new.id for new in self.successors.values() if new)]
        shared = {self.load(id).item_id for id in held if id in self._copy.revisions}
        theirs = chain.from_iterable(self._theirs.values())
        named = (new for new in theirs if new.kind in (Kind.NOTE, Kind.MEMORY) and new.name == MARK)
        return {new.item_id for new in named} - shared

    def load(self, id: str) -> Obj:
        return self._copy.fetched.get(id) or super().load(id)

    def successor(self, old: Obj) -> Obj | None:
        if old.id in self._copy.revisions:
            return old
        new = super().successor(old)
        if not new or new.id in self._copy.revisions or not ledger.was_sent(self.db, old.id):
            return new
        for theirs in self._theirs[new.item_id, *new.parents]:
            pairs = zip(self.texts(new), self.texts(theirs), strict=False)
            gaps = [gap for whole, marked in pairs for gap in erasure.gaps(whole, marked)]
            for guess in [*([gap] for gap in gaps), gaps]:
                phrases = [*self.phrases, *guess]
                tried = self.revised(old, partial(erasure.blotted, phrases=phrases))
                if tried and tried.id == theirs.id:
                    self.phrases = phrases
                    return tried
        return new


class _Adopting(Rewrite):
    def __init__(self, db: Db, target: Target, copy: Copy) -> None:
        super().__init__(db, *target)
        self._copy = copy
        self._lost: dict[str, list[str]] = defaultdict(list)

    def successor(self, old: Obj) -> Obj | None:
        if old.id in self._copy.revisions:
            return old
        if not ledger.was_sent(self.db, old.id):
            return self.revised(old, self._without(self._lost.get(old.item_id, [])))
        new = super().successor(old)
        # Whatever else the Hub lacks goes too, but for a folder, which may hold unsent work.
        if new and (new.id in self._copy.revisions or old.item_kind is Kind.FOLDER):
            return new
        self._lost[old.item_id] += self.texts(old)
        return None

    def _without(self, lost: list[str]) -> erasure.Blot:
        """Of an unsent edit to an erased item, only what it added is kept."""
        lines = {line.strip() for text in lost for line in text.splitlines()} - {""}
        traces = Traces(lost)

        def blot(text: str) -> str:
            text = erasure.blotted(text, self.phrases)
            if lines:
                text = re.sub(r"[^\r\n]+", lambda m: MARK if m[0].strip() in lines else m[0], text)
            return traces.blot(text) if lines else text

        return blot
