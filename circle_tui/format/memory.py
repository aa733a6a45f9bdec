"""How much memory a space may hold, in UTF-8 bytes."""

from collections.abc import Iterable

from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj

MAX_DOCUMENT_BYTES = 24_000
MAX_ENABLED = 20
MAX_SPACE_BYTES = 48_000
UNKNOWN_PATH_BYTES = 8_000


def document_bytes(memory: Obj) -> int:
    return len(memory.body["markdown"].encode())


def weight(heads: Iterable[tuple[Obj, str | None]]) -> int:
    """What one memory takes of the space, given each head with its folder's path, if known.

    It counts once, at its largest enabled head; with none enabled it weighs nothing.
    """
    return max(
        (
            len(head.name.encode())
            + (UNKNOWN_PATH_BYTES if path is None else len(path.encode()))
            + document_bytes(head)
            for head, path in heads
            if head.kind is Kind.MEMORY and head.body["state"] == "enabled"
        ),
        default=0,
    )


def fits(weights: Iterable[int]) -> bool:
    enabled = [weight for weight in weights if weight]
    return len(enabled) <= MAX_ENABLED and sum(enabled) <= MAX_SPACE_BYTES
