"""What sync takes from outside, so that a test can replace all of it."""

import asyncio
import random
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import httpx


class World(NamedTuple):
    now: Callable[[], float] = time.time
    sleep: Callable[[float], Awaitable[object]] = asyncio.sleep
    chance: random.Random = random.SystemRandom()
    transport: "httpx.AsyncBaseTransport | None" = None

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.chance.getrandbits(128), version=4))
