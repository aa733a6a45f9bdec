"""A plain v1 client, small enough to be obviously right, and the objects it sends."""

import asyncio
import uuid

import httpx

from circle_tui.format import wire
from circle_tui.format.inventory import Row, make_snapshot, paginate
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import blob, chunked, revision
from circle_tui.hub.server import Hub, Settings

BRIEF = {"Prefer": "return=minimal"}


def new_id():
    return str(uuid.uuid4())


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response):
    return response.status_code, response.json().get("code")


async def waiting(hub):
    """Give way to other tasks until a request waits on `hub`."""
    while not hub.watcher.waiters:
        await asyncio.sleep(0)


class Site:
    """A Hub in a temporary folder, with a clock that moves only when told to."""

    def __init__(self, data, database=None):
        self.data = data
        self.database = database
        self.options = ["--data", str(data), *(["--database", database] if database else [])]
        self.now = 1_800_000_000.0
        self.tokens = {}
        self.hub = None
        self.restart()

    def restart(self, **settings):
        if self.hub:
            self.hub.close()
        self.hub = Hub(
            self.data, database=self.database, settings=Settings(**settings), clock=lambda: self.now
        )

    def twin(self, **settings):
        """As another process of the same Hub."""
        twin = Site(self.data, self.database)
        twin.tokens = self.tokens
        twin.hub.close()
        twin.hub = Hub(
            self.data, database=self.database, settings=Settings(**settings), clock=lambda: self.now
        )
        return twin

    async def __call__(self, scope, receive, send):
        await self.hub.app(scope, receive, send)

    def http(self, user=None):
        if user and user not in self.tokens:
            self.tokens[user] = self.hub.add_user(user)
        return httpx.AsyncClient(
            transport=httpx.ASGITransport(self),
            base_url="http://127.0.0.1" + wire.BASE,
            headers={"Authorization": f"Bearer {self.tokens[user]}"} if user else {},
        )

    async def device(self, user="ann", name="laptop", client_id=None):
        device = Device(self.http(user), client_id or new_id())
        device.epoch = (await device.state())["epoch"]
        ok(await device.http.post("/clients", json={"client_id": device.id, "name": name}))
        ok(await device.open())
        return device

    def sql(self, statement):
        with self.hub.database.writing() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None


class Device:
    def __init__(self, http, id):
        self.http = http
        self.id = id
        self.epoch = self.session = None
        self.rows = {}
        self.snapshot = None

    async def state(self):
        return ok(await self.http.get("/state"))

    async def open(self, **members):
        body = {"client_id": self.id, "epoch": self.epoch, "known_state": None}
        response = await self.http.post("/sessions", json=body | {"base_snapshot": None} | members)
        if response.status_code == 200:
            self.session = response.json()["session_id"]
        return response

    async def post(self, route, headers=None, **members):
        self.sent = {"epoch": self.epoch, **members}
        path = f"/sessions/{self.session}/{route}"
        return await self.http.post(path, json=self.sent, headers=headers)

    async def get(self, path, headers=None, **query):
        return await self.http.get(path, params={"epoch": self.epoch, **query}, headers=headers)

    async def missing(self, *objects):
        return ok(await self.post("missing", objects=[obj.id for obj in objects]))["missing"]

    async def download(self, *objects):
        return await self.post("download", objects=[obj.id for obj in objects])

    async def upload(self, *objects, **members):
        blobs = [wire.Blob.of(obj).model_dump() for obj in objects]
        body = {"schema": "personal-sync-upload@1", "operation_id": new_id(), "objects": blobs}
        return await self.post("upload", **body | members)

    async def abort(self, **members):
        return await self.post("abort", **{"operation_id": new_id()} | members)

    async def commit(self, snapshot, **members):
        body = {
            "schema": "personal-sync-commit@1",
            "operation_id": new_id(),
            "expected_state": (await self.state())["state_version"],
            "base_snapshot": None,
            "snapshot": snapshot,
        }
        return await self.post("commit", **body | members)

    async def send(self, *objects):
        unique = list({obj.id: obj for obj in objects}.values())
        for start in range(0, len(unique), 64):
            ok(await self.upload(*unique[start : start + 64]))

    async def publish(self, pages, *objects, parents=None, **members):
        """Commit a child of the last snapshot with exactly these pages."""
        if parents is None:
            parents = [self.snapshot] if self.snapshot else []
        snapshot = make_snapshot(parents, [page.id for page in pages])
        await self.send(*objects, *pages, snapshot)
        response = await self.commit(snapshot.id, **members)
        if response.status_code == 200:
            self.snapshot = snapshot.id
        return response

    async def save(self, *heads, history=(), **members):
        """Commit `heads` as all the heads of their items, beside the items saved before."""
        rows = self.rows | {row.item_id: row for row in rows_for(*heads)}
        attached = [obj for head in (*heads, *history) for obj in getattr(head, "attached", ())]
        pages = list(paginate(rows.values()))
        response = await self.publish(pages, *heads, *history, *attached, **members)
        if response.status_code == 200:
            self.rows = rows
        return response

    async def pages(self, path, **query):
        pages = [ok(await self.get(path, **query))]
        while pages[-1]["next"]:
            pages.append(ok(await self.get(path, cursor=pages[-1]["next"])))
        return pages

    async def inventory(self):
        pages = await self.pages(f"/sessions/{self.session}/inventory")
        return [listed["id"] for page in pages for listed in page["objects"]]


def rows_for(*heads):
    items = {}
    for head in heads:
        items.setdefault((head.item_id, head.item_kind), []).append(head.id)
    return [Row(*item, tuple(sorted(ids))) for item, ids in items.items()]


def folder(name="", parent=None):
    state = {"name": name, "parent_directory": parent and parent.item_id}
    return revision(Kind.FOLDER, new_id(), [], state)


def note(parent, text="Staging listens on port 8443.", name="a.md"):
    members, chunks = chunked(text.encode())
    state = {"directory_id": parent.item_id, "name": name, "media_type": "text/plain", **members}
    made = revision(Kind.NOTE, new_id(), [], state)
    made.attached = chunks
    return made


def memory(parent, markdown="Use pnpm.", state="enabled"):
    members = {"directory_id": parent.item_id, "title": "T", "markdown": markdown, "state": state}
    return revision(Kind.MEMORY, new_id(), [], members)


def entry(parent, statement="The port is 8443.", cites=None, quote="8443", **ground):
    quotation = blob(quote.encode())
    if cites and cites.kind is Kind.NOTE:
        ground = {"source": cites.id, "parser": "text@1", "selector": "l/1"} | ground
    elif cites:
        ground = {"entry": cites.id}
    content = {"kind": "observation", "statement": statement, "data": {}, "applicability": None}
    grounds = [{"quotation": quotation.id, **ground}] if ground else []
    state = {"directory_id": parent.item_id, "content": content, "grounds": grounds}
    made = revision(Kind.ENTRY, new_id(), [], state)
    made.attached = [quotation]
    return made


def edited(*parents, **changes):
    first = parents[0]
    return revision(first.kind, first.item_id, [p.id for p in parents], first.state | changes)


def deleted(old):
    return revision(Kind.DELETION, old.item_id, [old.id], {"target_kind": old.kind.value})
