"""`text@1`: `l/N` and `l/A-B`."""

import re
from collections.abc import Sequence


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def number(segment: str) -> int | None:
    """A selector's number: ASCII digits with no leading zero, and few enough to mean something."""
    return int(segment) if re.fullmatch("0|[1-9][0-9]{0,9}", segment) else None


class Lines:
    def __init__(self, text: str) -> None:
        self.lines = with_lf(text).removesuffix("\n").split("\n") if text else []

    def select(self, segments: Sequence[str]) -> str | None:
        if len(segments) != 2 or segments[0] != "l":
            return None
        start, dash, end = segments[1].partition("-")
        first, last = number(start), number(end if dash else start)
        if not first or not last or last > len(self.lines) or (dash and first >= last):
            return None
        return "\n".join(self.lines[first - 1 : last])
