"""What cannot be seen from outside a process: warm searches, and the traffic of a sync."""

import statistics
import time

import httpx

from circle_tui.services.home import open_home
from circle_tui.services.knowledge import search
from circle_tui.services.remote import sync
from circle_tui.sync.world import World
from tests.benchmarks.corpora import QUERIES


async def search_p95(path):
    """Milliseconds, over each query as it stands after each key, as the app would send it."""
    typed = [query[: n + 1] for query in QUERIES for n in range(len(query))]
    times = []
    async with open_home(path) as home:
        for text in typed * 3:
            began = time.perf_counter()
            await search.search(home, text, typing=True)
            times.append(1000 * (time.perf_counter() - began))
    return statistics.quantiles(times, n=20)[-1]


async def traffic(path):
    """The requests of one sync, and the kilobytes of their bodies, both ways."""
    sizes = []

    class Counting(httpx.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            response = await super().handle_async_request(request)
            sizes.append(len(request.content) + int(response.headers["Content-Length"]))
            return response

    async with open_home(path) as home:
        home.world = World(transport=Counting())
        assert (await sync.sync(home)).sent == 1
    return len(sizes), sum(sizes) / 1000
