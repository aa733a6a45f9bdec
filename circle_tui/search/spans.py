"""A stretch of a text by its lines, as it ends an address: `L10-L25`, or `L1C2001-L1C4000`."""

import re
from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.search.sections import lined

_PLACE = "L([0-9]{1,9})(?:C([0-9]{1,9}))?"
SPAN = f"{_PLACE}(?:-{_PLACE})?"


class Span(NamedTuple):
    """Counted from 1, with both ends included. A column of 0 stands for the whole line."""

    first_line: int
    last_line: int
    first_column: int = 0
    last_column: int = 0

    def __str__(self) -> str:
        ends = (self.first_line, self.first_column), (self.last_line, self.last_column)
        return "-".join(f"L{line}C{column}" if column else f"L{line}" for line, column in ends)

    def of(self, text: str) -> str:
        lines = lined(text).removesuffix("\n").split("\n")
        if not 1 <= self.first_line <= min(self.last_line, len(lines)):
            raise CircleError(
                "not_found",
                _("That version has lines 1 to {n}, and no {span}.").format(
                    n=len(lines), span=self
                ),
                _("Leave out `#` and what follows to read all of it."),
            )
        lines = lines[self.first_line - 1 : self.last_line]
        lines[-1] = lines[-1][: self.last_column or None]
        return "\n".join(lines)[max(self.first_column - 1, 0) :]


def covering(text: str, start: int, end: int) -> Span:
    """`text[start:end]`, without the white space at its end."""
    end = start + len(text[start:end].rstrip())
    first = text.count("\n", 0, start) + 1
    before, upto = (at - text.rfind("\n", 0, at) - 1 for at in (start, end))
    goes_on = text[end:].partition("\n")[0].strip()
    last = first + text.count("\n", start, end)
    return Span(first, last, before and before + 1, upto if goes_on else 0)


def in_address(ref: str) -> Span | None:
    if not (found := re.fullmatch(f"rev:[0-9a-f]+#{SPAN}", ref)):
        return None
    first, first_column, last, last_column = (int(number or 0) for number in found.groups())
    return Span(first, last or first, first_column, last_column)
