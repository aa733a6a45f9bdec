"""Sharing an entry: the Hub checks it afresh, and gives the team a copy that stands on its own."""

import secrets
from typing import Annotated, Any

from pydantic import Field

from circle_tui.checks.credentials import scan_object
from circle_tui.checks.parsers import strict_text
from circle_tui.checks.quotations import Reason, Standing, explain, verify
from circle_tui.errors import CircleError
from circle_tui.format.canonical import jcs
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj, note_bytes
from circle_tui.format.wire import Hash
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.schema import upsert
from circle_tui.hub.space import Json, timestamp
from circle_tui.hub.team import entries, index, schema
from circle_tui.hub.team.names import TEAM, reference, root_of
from circle_tui.hub.team.personal import Personal
from circle_tui.hub.team.visits import (
    Path,
    Rejected,
    TeamPath,
    Visit,
    holds_credential,
    invalid,
    not_found,
    refuse_credentials,
    writing,
)
from circle_tui.i18n import _

_CODES = {
    Reason.QUOTATION_NOT_FOUND: "SHARE_QUOTE_MISMATCH",
    Reason.NEEDS_HUB: "SHARE_GROUND_UNRESOLVED",
    Reason.UNKNOWN_PARSER: "SHARE_GROUND_UNREADABLE",
}
_CONTROLS = dict.fromkeys({*range(32), 127} - set(b"\t\n\r\f\x1b"))


class Share(Request):
    object: Hash | None = None
    root: Hash | None = None
    path: Path | None = None
    entry: Hash | None = None
    attribute: Annotated[list[Hash], Field(max_length=100, default_factory=list)]
    team_path: TeamPath = "/"
    scope: entries.Applies = ""
    confidence: entries.Confidence = "medium"


def share(call: Call, request: Share) -> Json:
    with writing(call) as visit:
        visit.own.expect_epoch(None)
        mine = Personal(visit, visit.me)
        entry = _named(mine, request)
        source = {"space": mine.name, "root": root_of(mine.name), "entry": entry.name}
        receipt = {
            "source": source | {"path": mine.paths[entry.folder or ""]},
            "by": visit.me.id,
            "session": None,
        }
        try:
            copy = entries.with_content(visit, entry.name)
            if copy is None:
                copy = _copy(visit, mine, entry, request)
            elif (copy.holder, copy.origin) != (visit.me.id, entry.id):
                raise entries.duplicate()
        except CircleError as error:
            receipt |= rejection(error) | {"at": timestamp(visit.now), "record": None}
            raise Rejected(
                error, {"share": receipt | {"team_root": None, "reference": None}}
            ) from None
        receipt |= merger() | {
            "record": copy.id,
            "id": copy.id,
            "version": copy.version,
            "at": timestamp(copy.shared_at),
            "target_path": copy.path,
            "team_root": root_of(TEAM),
            "reference": reference(TEAM, copy.path, copy.digest),
        }
        return {"share": receipt}


def rejection(error: CircleError) -> Json:
    return {"status": "rejected", "code": error.code, "message": error.message, "fix": error.next}


def merger() -> Json:
    return {"status": "merged", "code": None, "message": _("The team has it."), "fix": None}


def _named(mine: Personal, request: Share) -> Obj:
    match request.object, request.root, request.path, request.entry:
        case str(id), None, None, None:
            entry = mine.current(id, Kind.ENTRY)
            if entry is None and mine.holds(id):
                raise CircleError(
                    "SHARE_UNVERIFIED",
                    _("This entry has changed on the Hub, or is in conflict."),
                    _("Sync, resolve any conflict, and share it again."),
                )
        case None, str(root), str(path), str(digest):
            entry = mine.entry_at(path, digest) if root == root_of(mine.name) else None
        case _:
            raise invalid("object")
    if entry is None:
        raise not_found()
    return entry


def _copy(visit: Visit, mine: Personal, entry: Obj, request: Share) -> Any:
    """A refusal may follow some writes, which the transaction undoes."""
    _verify(mine, entry)
    refuse_credentials(request.team_path, request.scope)
    load, content, id = mine.reader.load, entry.body["content"], secrets.token_hex(32)
    if any(scan_object(load(part), load) for part in {entry.id, *entry.edges} - {*entry.parents}):
        raise holds_credential()

    cited: dict[str, None] = {}
    grounds = []
    for ground in entry.body["grounds"]:
        copied = {"quotation": load(ground["quotation"]).data.decode()}
        if "entry" in ground:
            other = _in_team(visit, load(ground["entry"]))
            copied["reference"] = reference(TEAM, other.path, other.digest)
            cited[other.id] = None
        else:
            note = load(ground["source"])
            raw = note.body["raw_sha256"]
            _expect_attributed(note, request.attribute)
            if raw not in cited:
                _copy_source(visit, note, note_bytes(note, load))
            place = f"src:{raw}/{ground['parser']}/{ground['selector']}"
            copied |= {"reference": place, "name": note.name}
            cited[raw] = None
        grounds.append(copied)

    size = len(jcs([content, grounds]))
    visit.expect_room(size)
    row = {
        "id": id,
        "version": 1,
        "status": "verified",
        "holder": visit.me.id,
        "holder_name": visit.me.name,
        "path": request.team_path,
        "digest": entry.name,
        "origin": entry.id,
        "scope": request.scope,
        "confidence": request.confidence,
        "shared_at": visit.now,
        "size": size,
        "content": content,
        "grounds": grounds,
    }
    visit.run(schema.entries.insert(), row | entries.touched(visit.now))
    visit.run(schema.citations.insert(), [{"cited": other, "entry": id} for other in cited])
    index.index_team_entry(visit.own.connection, id, content, grounds)
    visit.record("share-entry", id)
    return entries.rows(visit, [id])[0]


def _verify(mine: Personal, entry: Obj) -> None:
    def standing(cited: Obj) -> Standing:
        return "current" if mine.current(cited.id, cited.kind) else "changed"

    if reason := verify(entry, mine.reader.load, standing).reason:
        message = _("The Hub could not verify this entry.")
        raise CircleError(_CODES.get(reason, "SHARE_UNVERIFIED"), message, explain(reason))


def _in_team(visit: Visit, cited: Obj) -> Any:
    other = entries.with_content(visit, cited.name)
    if other is None:
        raise CircleError(
            "SHARE_PERSONAL_SOURCE",
            _("It quotes an entry that the team does not have."),
            _("Share that entry first."),
        )
    if other.status != "verified":
        raise CircleError(
            "GROUNDS_WITHDRAWN",
            _("It quotes a team entry that no longer stands."),
            _("Quote a note instead."),
        )
    return other


def _expect_attributed(note: Obj, attributed: list[str]) -> None:
    if note.id not in attributed:
        raise CircleError(
            "SHARE_UPLOAD_UNSIGNED",
            _("A source would go to the team that you have not put your name to."),
            _("Share it again, and confirm each of its sources."),
        )


def _copy_source(visit: Visit, note: Obj, data: bytes) -> None:
    text = strict_text(data, note.body["media_type"])
    # The scan cannot see into binary data, which is what over 5% of control characters means.
    if text is None or len(text.translate(_CONTROLS)) < 0.95 * len(text):
        raise CircleError(
            "SHARE_GROUND_UNREADABLE",
            _("One of its sources is not text, so it cannot be checked for credentials."),
            _("Quote a text note instead."),
        )
    row = {
        "id": note.body["raw_sha256"],
        "holder": visit.me.id,
        "size": len(data),
        "media_type": note.body["media_type"],
        "data": data,
    }
    visit.run(upsert(visit.own.connection, schema.sources).on_conflict_do_nothing(), row)
