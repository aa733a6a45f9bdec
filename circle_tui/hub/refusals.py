"""Turning a request down with one of the protocol's errors."""

from typing import Any

from circle_tui.errors import CircleError
from circle_tui.format.codes import ERRORS

RETRY_SECONDS = 5


class Refused(CircleError):
    """A request that the Hub turns down. `members` join the code in the reply."""

    def __init__(self, code: str, status: int | None = None, **members: Any) -> None:
        usual_status, detail = ERRORS[code]
        super().__init__(code, detail)
        self.status = status or usual_status
        self.members = members
