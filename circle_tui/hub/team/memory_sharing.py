"""Giving the team a copy of a memory, replacing that copy, and taking it back."""

from typing import Any

from circle_tui.checks.credentials import scan_object, scan_text
from circle_tui.errors import CircleError
from circle_tui.format.canonical import jcs, sha256
from circle_tui.format.kinds import Kind
from circle_tui.format.memory import fits, weight
from circle_tui.format.objects import Obj
from circle_tui.format.wire import Hash
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json, timestamp
from circle_tui.hub.team.memory import CURRENT
from circle_tui.hub.team.names import document_of, members
from circle_tui.hub.team.personal import Personal
from circle_tui.hub.team.schema import memories
from circle_tui.hub.team.sharing import merger, rejection
from circle_tui.hub.team.visits import (
    ClientKey,
    Rejected,
    TeamPath,
    Visit,
    changed_meanwhile,
    holds_credential,
    not_found,
    reading,
    writing,
)
from circle_tui.i18n import _


class Withdrawal(Request):
    document: Hash
    version: Hash


class Share(Withdrawal):
    client_key: ClientKey
    team_path: TeamPath = "/"
    check_only: bool = False


def share(call: Call, request: Share) -> Json:
    if request.check_only:
        with reading(call) as visit:
            return _share(visit, request)
    with writing(call) as visit:
        return visit.once(request.client_key, request, lambda: _share(visit, request))


def withdraw(call: Call, request: Withdrawal) -> Json:
    with writing(call) as visit:
        row = visit.run(CURRENT.where(memories.c.document == request.document)).first()
        if row is None:
            raise not_found()
        # Otherwise the memory of someone who has left would be loaded for ever.
        if row.holder not in (person.id for person in members(visit.own.connection)):
            visit.expect_admin()
        elif row.holder != visit.me.id:
            raise not_found()
        if row.version != request.version:
            raise changed_meanwhile()
        visit.run(memories.delete().where(memories.c.document == row.document))
        visit.record("withdraw-memory", row.document)
        return {"memory_withdraw": {"document": row.document}}


def _share(visit: Visit, request: Share) -> Json:
    visit.own.expect_epoch(None)
    mine = Personal(visit, visit.me)
    memory = mine.current(request.version, Kind.MEMORY)
    if memory is None or document_of(memory.item_id) != request.document:
        raise changed_meanwhile() if memory is None and mine.holds(request.version) else not_found()
    path, document = request.team_path, sha256(jcs([visit.me.id, request.document]))
    team = {row.document: row for row in visit.run(CURRENT)}
    replaced = team.pop(document, None)
    failures = _checks(memory, path, list(team.values()))
    failure = next(filter(None, failures.values()), None)
    result = {
        "ok": failure is None,
        "checks": [_reported(check, error) for check, error in failures.items()],
        "effect": "replace" if replaced else "create",
        "replaces": replaced
        and {"document": document, "version": replaced.version, "title": replaced.title},
        "title": memory.name,
        "target_path": None if failures["credentials"] else path,
    }
    if request.check_only:
        return {"memory_share": result}
    if failure:
        receipt = rejection(failure) | {"team_document": None, "team_version": None}
        raise Rejected(failure, {"memory_share": result | {"share": receipt}})

    version = _store(visit, document, path, memory)
    receipt = merger() | {"team_document": document, "team_version": version}
    receipt |= {"by": visit.me.id, "at": timestamp(visit.now)}
    return {"memory_share": result | {"record": version, "share": receipt}}


def _checks(memory: Obj, path: str, others: list[Any]) -> dict[str, CircleError | None]:
    disabled = CircleError(
        "MEMORY_DISABLED", _("This memory is disabled."), _("Enable it, sync, and share it again.")
    )
    taken = CircleError(
        "SHARE_DUPLICATE",
        _("The team has another memory with this title."),
        _("Rename yours, or ask that one's holder to change it."),
    )
    full = CircleError(
        "MEMORY_SPACE_LIMIT",
        _("The team's memory has no room for this."),
        _("Shorten it, or have another team memory withdrawn."),
    )
    sizes = [weight([(memory, path)]), *(row.size for row in others)]
    return {
        "enabled": None if memory.body["state"] == "enabled" else disabled,
        "credentials": holds_credential() if scan_object(memory) or scan_text(path) else None,
        "title": taken
        if (path, memory.name) in ((row.path, row.title) for row in others)
        else None,
        "room": None if fits(sizes) else full,
    }


def _reported(check: str, error: CircleError | None) -> Json:
    if error is None:
        return {"check": check, "state": "passed", "code": None, "message": "", "fix": None}
    failed = {"code": error.code, "message": error.message, "fix": error.next}
    return {"check": check, "state": "failed", **failed}


def _store(visit: Visit, document: str, path: str, memory: Obj) -> str:
    said = {"path": path, "title": memory.name, "markdown": memory.body["markdown"]}
    version, size = sha256(jcs([document, said])), weight([(memory, path)])
    its = memories.c.document == document
    visit.run(memories.delete().where(its, memories.c.version == version))
    visit.run(memories.update().where(its).values(current=False))
    visit.expect_room(size)
    row = {"document": document, "version": version, "current": True, "size": size}
    holder = {"holder": visit.me.id, "holder_name": visit.me.name, "updated_at": visit.now}
    visit.run(memories.insert(), row | holder | said)
    visit.record("share-memory", f"{document} {version}")
    return version
