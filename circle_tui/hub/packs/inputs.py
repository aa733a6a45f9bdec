"""Files uploaded for a run. Each goes by its digest, and is kept for a day."""

from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from circle_tui.checks.credentials import scan_bytes
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.format.objects import decode_base64
from circle_tui.format.wire import Hash
from circle_tui.hub.packs.schema import inputs
from circle_tui.hub.packs.shelf import charge
from circle_tui.hub.requests import Call, Request
from circle_tui.hub.space import Json
from circle_tui.hub.team.visits import Visit, invalid, not_found, writing
from circle_tui.i18n import _

KEPT_SECONDS = 86_400
_ROW_BYTES = 200

# A file too large for one call is uploaded in pieces, and named by the list of them.
Pieces = Hash | Annotated[list[Hash], Field(min_length=1, max_length=32)]


class Upload(Request):
    """An input for start_run: its text, or its bytes in base64."""

    text: str | None = None
    base64: str | None = None


def upload(call: Call, asked: Upload) -> Json:
    if (asked.text is None) == (asked.base64 is None):
        raise invalid("text | base64")
    data = decode_base64(asked.base64 or "") if asked.text is None else asked.text.encode()
    if scan_bytes(data):
        message = _("This seems to hold a credential, so it was not stored.")
        raise CircleError("SPACE_CREDENTIALS_DETECTED", message, _("Take the credential out."))
    digest, size = sha256(data), len(data) + _ROW_BYTES
    with writing(call) as visit:
        visit.own.expect_epoch(None)
        old = (inputs.c.at < visit.now - KEPT_SECONDS) | (inputs.c.digest == digest)
        gone = inputs.delete().where(inputs.c.space == visit.own.id, old).returning(inputs.c.size)
        charge(visit, size - sum(visit.run(gone).scalars()))
        visit.own.insert(inputs, [{"digest": digest, "at": visit.now, "size": size, "data": data}])
    return {"input": {"file": digest, "size": len(data)}}


def content(visit: Visit, pieces: Pieces) -> bytes:
    joined = b""
    for digest in [pieces] if isinstance(pieces, str) else pieces:
        query = sa.select(inputs.c.data).filter_by(space=visit.own.id, digest=digest)
        if (data := visit.run(query).scalar()) is None:
            raise not_found()
        joined += data
    return joined
