"""How many requests each account may send. Each process counts for itself."""

import math
from collections.abc import Callable

from circle_tui.hub.refusals import Refused

_WINDOW_SECONDS = 60


class RateLimit:
    def __init__(self, per_minute: int, clock: Callable[[], float]) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._windows: dict[int, tuple[float, int]] = {}

    def count(self, space: int) -> None:
        now = self._clock()
        start, used = self._windows.get(space, (now, 0))
        if not 0 <= now - start < _WINDOW_SECONDS:  # over, or the clock was set back
            start, used = now, 0
        if used >= self._per_minute:
            left = math.ceil(_WINDOW_SECONDS - (now - start))
            raise Refused("SYNC_RATE_LIMITED", retry_after_seconds=left)
        self._windows[space] = (start, used + 1)
