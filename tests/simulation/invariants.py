"""What must hold once the faults have stopped and every device has synced."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

from circle_tui.checks.content import text_of
from circle_tui.format.kinds import Kind
from circle_tui.services.remote import sync
from circle_tui.services.upkeep import doctor
from circle_tui.store.db import Db
from circle_tui.sync import ledger
from tests.simulation.machines import Device

_SHOWN = """SELECT i.id, i.folder, i.name, i.live, i.status, i.reason, i.conflict, f.path
    FROM items i LEFT JOIN folders f USING (id)"""


class Saved(NamedTuple):
    """A revision that a device told its person was saved."""

    device: Device
    id: str
    kind: Kind
    text: str

    @classmethod
    def of(cls, device, db, revision):
        return cls(device, revision.id, revision.kind, text_of(revision, db.load))


def heads(db):
    rows = db.run("SELECT item, revisions FROM heads")
    return {(item, head) for item, revisions in rows for head in revisions.split()}


def settled(devices):
    waiting = "SELECT 1 FROM heads WHERE pending"
    if any(d.db.value(waiting) or d.db.fact("problem") for d in devices):
        return False
    return len({device.db.fact("snapshot") for device in devices}) == 1


def all_agree(devices, on_the_hub):
    for device in devices:
        db, name = device.db, device.path.name
        assert ledger.binding(db), f"{name} lost its binding"
        assert not db.fact("problem"), f"{name} is stuck: {db.fact('problem')}"
        refused = db.column("SELECT reason FROM set_aside")
        assert not refused, f"{name} is stuck: {refused}"
        assert heads(db) == on_the_hub, f"{name} differs from the Hub"
        shown, first = set(db.run(_SHOWN)), set(devices[0].db.run(_SHOWN))
        assert shown == first, f"{name} shows the same heads differently: {shown ^ first}"


def nothing_is_lost(saved):
    """Each revision is a head or an ancestor of one, under the id that sync gave it.

    Its text is looked for as well, since that does not rely on sync's own record of new ids.
    """
    if not saved:
        return
    db = saved[0].device.db
    history = {old.id: old for _item, head in heads(db) for old in db.ancestry([head])}
    texts = {(old.kind, text_of(old, db.load)) for old in history.values()}
    for device, id, kind, text in saved:
        lost = f"{device.path.name} lost {kind.name} {id[:4]}"
        assert id in history or device.db.successor(id) in history, lost
        assert kind in (Kind.FOLDER, Kind.DELETION) or (kind, text) in texts, f"{lost}: {text}"


async def is_at_rest(home, device, network):
    """A further sync asks for the state, sends nothing and writes nothing."""
    network.routes.clear()
    writes = device.connection.total_changes
    status = (await sync.sync(home)).status
    assert status.state in ("synced", "conflicts"), f"not at rest: {status}"
    assert set(network.routes) == {"state"}, f"not at rest: {network.routes}"
    assert device.connection.total_changes == writes, "not at rest: it wrote"


async def is_sound(home):
    with closing(sqlite3.connect(":memory:")) as copy:
        home.store.device.connection.backup(copy)
        problems = await doctor.flaws(home) or doctor.problems_in(Db(copy))
    assert not problems, problems
