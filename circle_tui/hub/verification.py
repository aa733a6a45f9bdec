"""Each entry's verdict. Only entries that rest on something a commit touched are checked again."""

from collections.abc import Iterable

import sqlalchemy as sa

from circle_tui.checks.quotations import RULE_VERSION, Standing, Verdict, verify, wire_code
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.hub.findings import CONFLICTS, VERIFICATION, Findings
from circle_tui.hub.heads import Change
from circle_tui.hub.reader import Reader
from circle_tui.hub.schema import among, citations, heads, ours, same
from circle_tui.hub.space import Json, Space, batches, timestamp

SCANNER = "credential-scan@3"

_CITERS = sa.select(citations.c.entry).where(ours(citations), among(citations.c.cited))
_UNCITE = citations.delete().where(
    ours(citations), same(citations.c.cited, "cited"), same(citations.c.entry, "entry")
)
_HEADS = sa.select(heads.c.id).where(ours(heads), among(heads.c.item_id))


def update_verdicts(space: Space, reader: Reader, change: Change, turned_heads: list[str]) -> None:
    """`turned_heads` are those of the items that gained or lost a conflict."""
    entry_heads = (id for row in change.of_kind(Kind.ENTRY) for id in row.heads)
    new = [head.id for head in reader.each(entry_heads) if head.live]
    space.run_each(_UNCITE, _citations(reader.each(change.former_entries)))
    space.insert(citations, _citations(reader.each(new)))

    due = set(new)
    touched = {
        *change.former_heads,
        *turned_heads,
        *(id for row in change.rows for id in row.heads),
    }
    while touched := {row.entry for row in space.lookup(_CITERS, touched)} - due:
        due |= touched

    verdicts = Findings(space, VERIFICATION)
    verdicts.withdraw(due.union(change.former_entries))
    for batch in batches(sorted(due)):
        verdicts.add(_check(space, reader, batch))


def _check(space: Space, reader: Reader, entries: list[str]) -> dict[str, Json]:
    standings: dict[str, Standing] = {}

    def look_up(revisions: Iterable[Obj]) -> None:
        items = {revision.id: revision.item_id for revision in revisions}
        flagged = Findings(space, CONFLICTS).about(items.values())
        current = {row.id for row in space.lookup(_HEADS, items.values())}
        for id, item in items.items():
            standings[id] = (
                "conflict" if item in flagged else "current" if id in current else "changed"
            )

    def standing(revision: Obj) -> Standing:
        if revision.id not in standings:  # it lies further down a chain of entries
            look_up([revision])
        return standings[revision.id]

    cited = {row["cited"] for row in _citations(reader.each(entries))}
    look_up(reader.each(cited))
    grounds = (ground for entry in reader.each(entries) for ground in entry.body["grounds"])
    chunks = [id for revision in reader.each(cited) for id in revision.body.get("chunks", ())]
    reader.prefetch([*chunks, *(ground["quotation"] for ground in grounds)])
    return {
        entry.id: _report(entry, verify(entry, reader.load, standing), space.now)
        for entry in reader.each(entries)
    }


def _citations(entries: Iterable[Obj]) -> Iterable[Json]:
    for entry in entries:
        cited = {ground.get("source") or ground.get("entry") for ground in entry.body["grounds"]}
        yield from ({"cited": id, "entry": entry.id} for id in cited if id)


def _report(entry: Obj, verdict: Verdict, now: float) -> Json:
    failures = [(ground, wire_code(reason)) for ground, reason in verdict.reasons]
    return {
        "object": entry.id,
        "status": "verified" if verdict.verified else "unverified",
        "rule_version": RULE_VERSION,
        "scanner": SCANNER,
        "parser_lock": None,
        "codes": sorted({code for _ground, code in failures}),
        "checked_at": timestamp(now),
        "positions": [{"ground": n, "code": code} for n, code in failures if n is not None],
    }
