"""What the Hub will not keep, however well formed: credentials, and things that are too large."""

from collections import defaultdict

import sqlalchemy as sa

from circle_tui.checks.credentials import scan_object
from circle_tui.format import memory
from circle_tui.format.canonical import jcs, utf16_length
from circle_tui.format.kinds import MAX_CONTENT_BYTES, MAX_QUOTATION, Kind
from circle_tui.format.objects import Load, Obj
from circle_tui.hub.heads import Change
from circle_tui.hub.reader import Reader
from circle_tui.hub.refusals import Refused
from circle_tui.hub.schema import folders, heads, ours
from circle_tui.hub.space import Space

_PATH = sa.select(folders.c.path).where(ours(folders), folders.c.item_id == heads.c.folder)
_ENABLED = sa.select(heads.c.item_id, heads.c.id, _PATH.scalar_subquery()).where(
    ours(heads), heads.c.enabled == sa.true()
)


def refuse_credentials(obj: Obj, load: Load | None = None) -> None:
    """With `load`, a note is scanned whole, which finds what lies across two chunks."""
    if scan_object(obj, load):
        owner = "MEMORY" if obj.kind is Kind.MEMORY else "SPACE"
        raise Refused(f"{owner}_CREDENTIALS_DETECTED")


def check_entry_size(entry: Obj, load: Load) -> None:
    if len(entry.data) > MAX_CONTENT_BYTES and len(jcs(entry.body["content"])) > MAX_CONTENT_BYTES:
        raise Refused("SPACE_ENTRY_INVALID")
    for ground in entry.body["grounds"]:
        if utf16_length(load(ground["quotation"]).data.decode(errors="replace")) > MAX_QUOTATION:
            raise Refused("SPACE_ENTRY_INVALID")


def check_memory(space: Space, reader: Reader, change: Change) -> None:
    rows = change.of_kind(Kind.MEMORY)
    for head in reader.each(id for row in rows for id in row.heads):
        if head.live and memory.document_bytes(head) > memory.MAX_DOCUMENT_BYTES:
            raise Refused("MEMORY_DOCUMENT_LIMIT")
    if not rows and not change.of_kind(Kind.FOLDER):  # a memory's path counts too
        return
    enabled = defaultdict(list)
    for item_id, id, path in space.run(_ENABLED).all():
        enabled[item_id].append((id, path))
    reader.prefetch(id for places in enabled.values() for id, _path in places)
    weights = (
        memory.weight((reader.load(id), path) for id, path in places) for places in enabled.values()
    )
    if not memory.fits(weights):
        raise Refused("MEMORY_SPACE_LIMIT")
