"""The commit: one transaction, checked in the protocol's order, that reads only what is new."""

from circle_tui.format.graph import expect_kind, unite
from circle_tui.format.inventory import changed_rows
from circle_tui.format.kinds import Kind
from circle_tui.hub.closure import admit
from circle_tui.hub.conflicts import update_conflicts
from circle_tui.hub.findings import CONFLICTS, Findings
from circle_tui.hub.heads import replace_heads
from circle_tui.hub.operations import Key, receipt, record, replay
from circle_tui.hub.reader import Reader
from circle_tui.hub.refusals import Refused
from circle_tui.hub.requests import Call, Commit, validated
from circle_tui.hub.schema import commits
from circle_tui.hub.screening import check_memory, refuse_credentials
from circle_tui.hub.sessions import enter, expect_base
from circle_tui.hub.space import Json, Space, timestamp
from circle_tui.hub.staging import check_capacity
from circle_tui.hub.state import state_of
from circle_tui.hub.team.index import update_index
from circle_tui.hub.team.projections import folder_paths, update_projections
from circle_tui.hub.tree import update_tree
from circle_tui.hub.verification import update_verdicts


def commit(call: Call) -> Json:
    request = validated(Commit, call.members)
    key = Key.of(call, request)
    with call.writing() as space:
        enter(space, call, request.epoch)
        outcome = replay(space, key)
        if outcome is None:
            outcome = record(space, key, _commit(space, key, request), space.generation)
        return outcome.page(space, call.brief)


def _commit(space: Space, key: Key, request: Commit) -> Json:
    if request.expected_state != space.version:
        raise Refused("SYNC_VERSION_CONFLICT", state=state_of(space))
    # A base that was once committed is an ancestor of the current snapshot, by induction.
    expect_base(space, request.base_snapshot)
    advances = request.snapshot != space.snapshot
    if advances:
        advance(space, request.snapshot)
    issued = receipt(space, key, request.expected_state)
    if advances:  # a device of a full space must still be able to finish a pull
        check_capacity(space)
    if not Findings(space, CONFLICTS).exist():
        space.last_synced_at = timestamp(space.now)
    return {"state": state_of(space), "receipt": issued}


def advance(space: Space, snapshot: str) -> None:
    """Make `snapshot` current. A refusal leaves work half done, for the transaction to undo."""
    reader = Reader(space)
    space.generation += 1
    before, after = _pages(reader, space.snapshot), _pages(reader, snapshot)
    dropped, added = before - after, after - before
    rows, lost = changed_rows(reader.each(dropped), reader.each(added))
    relisted = {row["item_id"] for page in reader.each(dropped) for row in page.body["items"]}

    tops = [snapshot, *added, *(head for row in rows for head in row.heads)]
    long_notes = admit(space, reader, tops, before | after)
    both = [snapshot, space.snapshot or snapshot]
    if lost or unite(both, reader.load, reader.depth) != [snapshot]:
        raise Refused("SYNC_VERSION_CONFLICT")
    change = replace_heads(space, reader, rows, relisted)

    paths_before = folder_paths(space, change)
    turned_folders = update_tree(space, reader, change)
    for note in reader.each(long_notes):
        refuse_credentials(note, reader.load)
    turned_heads = update_conflicts(space, change, turned_folders)
    update_verdicts(space, reader, change, turned_heads)
    check_memory(space, reader, change)
    update_projections(space, change, paths_before)
    update_index(space, reader, change)

    space.snapshot = snapshot
    space.insert(commits, [{"snapshot": snapshot}])


def _pages(reader: Reader, snapshot: str | None) -> set[str]:
    if snapshot is None:
        return set()
    return set(expect_kind(reader.load(snapshot), Kind.SNAPSHOT).body["pages"])
