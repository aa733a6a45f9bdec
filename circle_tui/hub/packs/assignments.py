"""Which members may run which of the team's workflows on the Hub."""

import sqlalchemy as sa

from circle_tui.errors import CircleError
from circle_tui.hub.packs import shelf
from circle_tui.hub.packs.schema import assignments
from circle_tui.hub.packs.shelf import PackId, Row
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json
from circle_tui.hub.team.names import members
from circle_tui.hub.team.visits import UserId, Visit, not_found, writing
from circle_tui.i18n import _


class Assignment(Request):
    pack: PackId
    to: UserId
    assigned: bool = True


def assign(call: Call, asked: Assignment) -> Json:
    with writing(call) as visit:
        latest = shelf.tended(visit, asked.pack)[0]
        people = {person.id: person for person in members(visit.own.connection)}
        if asked.assigned and asked.to not in people:
            raise not_found()
        if asked.assigned and shelf.manifest_of(visit, latest)["kind"] != "workflow":
            raise CircleError(
                "NOT_A_WORKFLOW",
                _("Only a workflow is assigned."),
                _("Every member can already install a skill that is published for the team."),
            )
        of_pack = assignments.c.pack == asked.pack
        visit.run(assignments.delete().where(of_pack, assignments.c.member == asked.to))
        if asked.assigned:
            visit.run(assignments.insert(), {"member": asked.to, "pack": asked.pack})
        visit.record(
            "pack_assign" if asked.assigned else "pack_unassign", f"{asked.pack} {asked.to}"
        )
        now = set(visit.run(sa.select(assignments.c.member).where(of_pack)).scalars())
    return {"pack_assign": {"members": [each.named for each in people.values() if each.id in now]}}


def assigned(visit: Visit) -> dict[str, Row]:
    """The highest version of each pack that the caller may run."""
    mine = sa.select(assignments.c.pack).where(assignments.c.member == visit.me.id)
    ids = sorted(visit.run(mine).scalars())
    return {id: rows[0] for id in ids if (rows := shelf.live_versions(visit, id))}
