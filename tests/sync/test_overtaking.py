import random
import time

from circle_tui.services.remote import sync
from tests.support import note
from tests.sync.test_transport import Wire


class Longest(random.Random):
    def uniform(self, low, high):
        return high


async def test_a_device_that_keeps_losing_pauses_in_step_with_a_slow_hub(pair, hub):
    a, b = pair
    pauses, lost, start = [], [], time.time()

    async def overtake(route, _request, _send):
        if route == "commit" and len(lost) < 4:
            lost.append(await note(b, f"/b{len(lost)}.md"))
            await sync.sync(b)

    async def sleep(seconds):
        pauses.append(seconds)

    Wire(a, hub, overtake)
    a.world = a.world._replace(now=lambda: start + 2 * len(lost), sleep=sleep, chance=Longest(1))
    await note(a, "/a.md")
    assert (await sync.sync(a)).status.state == "synced"
    assert pauses == [0, 2, 4, 5]
