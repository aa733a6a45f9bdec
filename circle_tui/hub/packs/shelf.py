"""Published versions: storing one, handing it out in parts, listing and withdrawing."""

import base64
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from circle_tui.checks import packs
from circle_tui.errors import CircleError
from circle_tui.format.canonical import jcs
from circle_tui.format.kinds import MIB
from circle_tui.format.wire import Hash
from circle_tui.hub.packs.schema import assignments, parts, versions
from circle_tui.hub.refusals import Refused
from circle_tui.hub.requests import Call, Request, validated
from circle_tui.hub.space import Json
from circle_tui.hub.staging import check_capacity
from circle_tui.hub.team.schema import TEAM_SPACE
from circle_tui.hub.team.visits import PAGE_BYTES, Visit, not_found, reading, writing
from circle_tui.i18n import _

PART_BYTES = 4 * MIB
MAX_VERSION_LENGTH = 64

Audience = Literal["own", "team"]
PackId = Annotated[str, Field(pattern="^[a-z][a-z0-9-]{1,40}$")]
Row = sa.Row[*tuple[Any, ...]]

_CODES = {"credential": "SPACE_CREDENTIALS_DETECTED", "TEAM_LIMIT": "SPACE_CAPACITY_EXCEEDED"}
_FACTS = [column for column in versions.c if column.name != "manifest"]


class Publication(Request):
    audience: Audience


class Part(Request):
    digest: Hash
    part: int = Field(default=0, ge=0, le=1000, strict=False)


class Listing(Request):
    """Manifests are left out for the versions that are `known`."""

    known: list[Hash] = []  # noqa: RUF012 - pydantic copies it
    cursor: Hash | None = None


class Withdrawal(Request):
    pack: PackId
    audience: Audience


def publish(call: Call, bundle: bytes) -> Json:
    audience = validated(Publication, call.members).audience
    try:
        manifest = packs.accept(bundle)[0]  # before any write
        with writing(call) as visit:
            _store(visit, audience, manifest, bundle)
    except Refused:
        raise
    except CircleError as error:
        raise Refused(_CODES.get(error.code, "SYNC_OBJECT_INVALID"), detail=str(error)) from None
    return {"digest": packs.digest_of(manifest), "audience": audience}


def read_part(call: Call) -> Json:
    asked = validated(Part, call.members | {"digest": call.id})
    with reading(call) as visit:
        mine = parts.c.space.in_([visit.own.id, TEAM_SPACE]), parts.c.digest == asked.digest
        query = sa.select(parts.c.data).where(*mine, parts.c.n == asked.part).limit(1)
        if (data := visit.run(query).scalar()) is None:
            raise Refused("SOURCE_UNAVAILABLE")
        more = visit.run(sa.select(parts.c.n).where(*mine, parts.c.n > asked.part)).first()
    return {"bytes_base64": base64.b64encode(data).decode(), "more": more is not None}


def listing(call: Call, asked: Listing) -> Json:
    known, found, size = set(asked.known), dict[str, Json](), 0
    with reading(call) as visit:
        query = sa.select(*_FACTS).where(
            versions.c.space.in_([visit.own.id, TEAM_SPACE]),
            versions.c.live,
            versions.c.digest > (asked.cursor or ""),
        )
        # One that is in both places is listed as the team's, which comes first.
        for row in visit.run(query.order_by(versions.c.digest, versions.c.space)).all():
            if row.digest in found:
                continue
            if size > PAGE_BYTES:
                return {"packs": list(found.values()), "next": max(found)}
            found[row.digest] = shown = {
                "digest": row.digest,
                "pack": row.pack,
                "version": row.version,
                "audience": "team" if row.space == TEAM_SPACE else "own",
                "owner": {"id": row.holder, "name": row.holder_name},
                "mine": row.holder == visit.me.id,
            }
            if row.digest not in known:
                shown["manifest"] = manifest_of(visit, row)
            size += len(jcs(shown))
    return {"packs": list(found.values()), "next": None}


def withdraw(call: Call, asked: Withdrawal) -> Json:
    with writing(call) as visit:
        space = _space(visit, asked.audience)
        rows = tended(visit, asked.pack, space)
        for row in rows:
            visit.run(parts.delete().where(parts.c.space == space, parts.c.digest == row.digest))
        gone = versions.update().where(versions.c.space == space, versions.c.pack == asked.pack)
        visit.run(gone.values(live=False, size=0, manifest=None))
        if space == TEAM_SPACE:
            visit.run(assignments.delete().where(assignments.c.pack == asked.pack))
            visit.record("pack_withdraw", asked.pack)
        else:
            visit.own.used_bytes -= sum(row.size for row in rows)
    return {"pack_withdraw": {"versions": len(rows)}}


def live_versions(visit: Visit, pack: str, space: int = TEAM_SPACE) -> list[Row]:
    """Highest first."""
    query = sa.select(*_FACTS).where(
        versions.c.space == space, versions.c.pack == pack, versions.c.live
    )
    return sorted(visit.run(query), key=lambda row: packs.order(row.version), reverse=True)


def tended(visit: Visit, pack: str, space: int = TEAM_SPACE) -> list[Row]:
    """The versions of a pack that the caller published, or looks after as an admin."""
    rows = live_versions(visit, pack, space)
    if not rows:
        raise not_found()
    if rows[0].holder != visit.me.id:
        visit.expect_admin()
    return rows


def manifest_of(visit: Visit, row: Row) -> packs.Manifest:
    same = versions.c.space == row.space, versions.c.digest == row.digest
    return dict(visit.run(sa.select(versions.c.manifest).where(*same)).scalar_one())


def files_of(visit: Visit, row: Row) -> dict[str, bytes]:
    """With every byte checked against the digest that was published."""
    same = parts.c.space == row.space, parts.c.digest == row.digest
    bundle = b"".join(visit.run(sa.select(parts.c.data).where(*same).order_by(parts.c.n)).scalars())
    tree = packs.unpack(*packs.unbundle(bundle, row.digest))
    return {path: file.data for path, file in tree.items()}


def _space(visit: Visit, audience: Audience) -> int:
    return TEAM_SPACE if audience == "team" else visit.own.id


def _store(visit: Visit, audience: Audience, manifest: packs.Manifest, bundle: bytes) -> None:
    visit.own.expect_epoch(None)
    space, digest = _space(visit, audience), packs.digest_of(manifest)
    pack, number = manifest["id"], manifest["version"]
    if len(number) > MAX_VERSION_LENGTH:
        raise Refused("SYNC_OBJECT_INVALID")
    for other in live_versions(visit, pack, space):
        if other.holder != visit.me.id:
            detail = _("The team's {id} is published by {name}. Give yours another name.")
            raise _taken(detail.format(id=pack, name=other.holder_name))
    same = versions.c.space == space, versions.c.pack == pack, versions.c.version == number
    if old := visit.run(sa.select(*_FACTS).where(*same)).first():
        if old.digest != digest:
            detail = _("{id} {version} was published with other files. Raise its version.")
            raise _taken(detail.format(id=pack, version=number))
        if old.live:
            _store_parts(visit, space, digest, bundle)  # so publishing again mends any damage
            return
        visit.run(versions.delete().where(*same))

    size = len(bundle) + len(jcs(manifest))
    if audience == "team":
        visit.expect_room(size)
        visit.record("pack_publish", f"{pack} {number}")
    else:
        charge(visit, size)
    row = {"space": space, "pack": pack, "version": number, "digest": digest, "live": True}
    holder = {"holder": visit.me.id, "holder_name": visit.me.name}
    visit.run(versions.insert(), row | holder | {"size": size, "manifest": manifest})
    _store_parts(visit, space, digest, bundle)


def _store_parts(visit: Visit, space: int, digest: str, bundle: bytes) -> None:
    visit.run(parts.delete().filter_by(space=space, digest=digest))
    for n, start in enumerate(range(0, len(bundle), PART_BYTES)):
        data = bundle[start : start + PART_BYTES]
        visit.run(parts.insert(), {"space": space, "digest": digest, "n": n, "data": data})


def charge(visit: Visit, size: int) -> None:
    """Count bytes against the caller's own space, as something that a purge would erase."""
    own = visit.own
    own.used_bytes += size
    own.transfers += 1
    own.never_synced = False
    if size > 0:
        check_capacity(own)


def _taken(detail: str) -> Refused:
    return Refused("IDEMPOTENCY_MISMATCH", detail=detail)
