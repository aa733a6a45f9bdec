"""200 devices of 50 accounts against two Hub processes on PostgreSQL, one killed midway.

The devices speak the protocol and keep no store, so that the time is the Hub's.
"""

import asyncio
import os
import random
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing

import httpx

from circle_tui.format import wire
from circle_tui.format.inventory import make_snapshot, paginate, rows_of
from circle_tui.hub.server import Hub
from tests.benchmarks.contenders import CIRCLE
from tests.benchmarks.measure import Program, cpu_so_far
from tests.hub.cluster import running_cluster
from tests.hub.support import BRIEF, Device, folder, new_id, note, ok, refusal, rows_for

ACCOUNTS, DEVICES_EACH, NOTES_EACH = 50, 4, 3
COMMITS = ACCOUNTS * DEVICES_EACH * NOTES_EACH
TLS = httpx.create_ssl_context()  # unused, but each transport would load its own


class Crowd:
    def __init__(self, servers):
        self.servers = servers
        self.urls = [httpx.URL(server.stdout.readline().strip()) for server in servers]
        self.seconds, self.seen = defaultdict(list), Counter()
        self.confirmed = defaultdict(list)
        self.cpu, self.killed = 0, False

    def device(self, token, first):
        http = httpx.AsyncClient(
            transport=Balancer(self, first),
            base_url=self.urls[0].join(wire.BASE),
            headers={"Authorization": f"Bearer {token}", **BRIEF},
            timeout=120,
        )
        return Device(http, new_id())

    async def work(self, device, token, root):
        for n in range(NOTES_EACH):
            added, began = note(root, f"Note {n} of {device.id}. " * 20), time.perf_counter()
            while not (snapshot := await push(device, added)):
                self.seen["races lost to another device"] += 1
                await asyncio.sleep(random.uniform(0, 1))
            self.seconds["whole sync"].append(time.perf_counter() - began)
            self.confirmed[token].append((snapshot, added))
            if len(self.seconds["whole sync"]) == COMMITS // 2:
                self.cpu, self.killed = cpu_so_far(self.servers[0]), True
                self.servers[0].kill()


class Balancer(httpx.AsyncBaseTransport):
    """As a proxy would: the processes take turns, and a failed request goes to the other."""

    def __init__(self, crowd, turn):
        self._crowd, self._turn, self._urls = crowd, turn, list(crowd.urls)
        limits = httpx.Limits(keepalive_expiry=2)  # sooner than the Hub closes an idle connection
        self._real = httpx.AsyncHTTPTransport(verify=TLS, limits=limits)

    async def handle_async_request(self, request):
        began = time.perf_counter()
        while True:
            self._turn += 1
            url = self._urls[self._turn % len(self._urls)]
            request.url = request.url.copy_with(port=url.port)
            try:
                response = await self._real.handle_async_request(request)
                await response.aread()
                break
            except httpx.TransportError as error:
                if url != self._crowd.urls[0] or not self._crowd.killed:
                    raise  # only the killed process may fail
                self._urls.remove(url)
                if not isinstance(error, httpx.ConnectError):
                    self._crowd.seen["requests cut off by the kill"] += 1
                    self._crowd.seen["commits among them"] += request.url.path.endswith("/commit")
        for kind in ["any request", *(["commit"] if request.url.path.endswith("/commit") else [])]:
            self._crowd.seconds[kind].append(time.perf_counter() - began)
        return response

    async def aclose(self):
        await self._real.aclose()


async def join(device):
    device.epoch = (await device.state())["epoch"]
    ok(await device.http.post("/clients", json={"client_id": device.id, "name": "device"}))


async def fetch(device, ids):
    blobs = ok(await device.post("download", objects=ids))["objects"]
    return [wire.Blob(**blob).open() for blob in blobs]


async def pull(device):
    state = ok(await device.open())["state"]
    [snapshot] = await fetch(device, [state["snapshot"]])
    pages = await fetch(device, snapshot.body["pages"])
    return state, [row for page in pages for row in rows_of(page)]


async def push(device, added):
    """The id of the snapshot that the Hub confirmed, or None if another device came first."""
    state, rows = await pull(device)
    # Were a commit applied but reported as refused, it would be here on the next try.
    assert added.item_id not in {row.item_id for row in rows}
    pages = list(paginate([*rows, *rows_for(added)]))
    snapshot = make_snapshot([state["snapshot"]], [page.id for page in pages])
    await device.send(added, *added.attached, *pages, snapshot)
    reply = await device.post(
        "commit",
        schema="personal-sync-commit@1",
        operation_id=new_id(),
        expected_state=state["state_version"],
        base_snapshot=state["snapshot"],
        snapshot=snapshot.id,
    )
    if refusal(reply) == (409, "SYNC_VERSION_CONFLICT"):
        return None
    return ok(reply)["state"]["snapshot"]


async def lost(device, confirmed):
    """Confirmed commits that are not in the history, or whose note is not current and whole."""
    _state, rows = await pull(device)
    history, heads = set(await device.inventory()), {head for row in rows for head in row.heads}
    count = 0
    for snapshot, added in confirmed:
        parts = [added, *added.attached]
        kept = {obj.id: obj.data for obj in await fetch(device, [obj.id for obj in parts])}
        whole = kept == {obj.id: obj.data for obj in parts}
        count += not (snapshot in history and added.id in heads and whole)
    return count


async def play(crowd, tokens):
    jobs, devices = [], []
    for token in tokens:
        root = folder()
        for n in range(DEVICES_EACH):
            devices.append(device := crowd.device(token, n))
            await join(device)
            jobs.append(crowd.work(device, token, root))
        ok(await device.open())
        ok(await device.save(root))
    crowd.seconds.clear()
    began, before = time.perf_counter(), sum(map(cpu_so_far, crowd.servers))
    await asyncio.gather(*jobs)
    took = time.perf_counter() - began
    cpu = crowd.cpu + cpu_so_far(crowd.servers[1]) - before

    rows = ["| | Count | Median | p95 |", "|---|---|---|---|"]
    for kind, seconds in crowd.seconds.items():
        cuts = statistics.quantiles(seconds, n=20)
        rows.append(f"| {kind} | {len(seconds):,} | {cuts[9]:.2f} s | {cuts[18]:.2f} s |")
    owners = zip(devices[::DEVICES_EACH], tokens, strict=True)
    missing = sum([await lost(device, crowd.confirmed[token]) for device, token in owners])
    for device in devices:
        await device.http.aclose()
    confirmed = sum(map(len, crowd.confirmed.values()))
    assert (confirmed, missing, crowd.servers[0].poll()) == (COMMITS, 0, -9), missing
    return [
        *rows,
        f"\n{confirmed} commits confirmed in {took:.0f} s, {missing} lost.",
        f"The Hubs used {cpu:.0f} s of CPU. Load average: {os.getloadavg()[0]:.1f}.",
        *(f"{what}: {count}" for what, count in crowd.seen.items()),
    ]


def table(work):
    with running_cluster(durable=True) as cluster, cluster.database() as url, ExitStack() as stack:
        with closing(Hub(work / "admin", database=url)) as hub:
            tokens = [hub.add_user(f"user{n}") for n in range(ACCOUNTS)]
        servers = []
        for name in ("killed", "spared"):
            program = Program(CIRCLE, work / name, CIRCLE_HUB_DATABASE=url)
            serve = ["hub", "serve", "--data", "data", "--port", 0]
            servers.append(
                stack.enter_context(program.start(*serve, stdout=subprocess.PIPE, text=True))
            )
            stack.callback(servers[-1].terminate)
        return asyncio.run(play(Crowd(servers), tokens))
