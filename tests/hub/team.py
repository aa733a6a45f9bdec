"""Members of a `Site`, who call its tools in process. `/mcp` needs no lifespan."""

from circle_tui.hub.team.names import document_of
from tests.hub.support import entry, folder, new_id, note, ok

MCP = "http://127.0.0.1/mcp"
ACCEPT = {"Accept": "application/json, text/event-stream"}


def rpc(tool, arguments):
    params = {"name": tool, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def code(result):
    return result["errors"][0]["code"] if result["errors"] else None


def done(result):
    assert result["call_result"] == "ok", result["errors"]
    return result


def pinned(entry):
    return {"id": entry["id"], "version": entry["version"]}


async def join(site, name, admin=False):
    """A new account, with a device that has committed a root folder."""
    site.tokens[name] = site.hub.add_user(name, admin=admin)
    return await Member(await site.device(name)).settle()


class Member:
    def __init__(self, device):
        self.device = device
        self.http = device.http

    async def settle(self):
        self.root = folder()
        await self.save(self.root)
        self.id = (await self.read(team={}))["team"]["me"]["id"]
        return self

    async def save(self, *heads, **options):
        return ok(await self.device.save(*heads, **options))

    async def call(self, tool, arguments):
        result = ok(await self.http.post(MCP, json=rpc(tool, arguments), headers=ACCEPT))["result"]
        assert result["isError"] == bool(result["structuredContent"]["errors"])
        return result["structuredContent"]

    async def get(self, **arguments):
        return await self.call("get_nodes", arguments)

    async def put(self, **arguments):
        return await self.call("upload_file", arguments)

    async def read(self, **arguments):
        return done(await self.get(**arguments))

    async def write(self, **arguments):
        return done(await self.put(**arguments))

    async def finds(self, query, scope="all"):
        matches = (await self.read(search=query, scope=scope))["matches"]
        return [match["statement"] for match in matches]

    async def inbox(self):
        return (await self.read(inbox={}))["inbox"]["messages"]

    async def fact(self, statement, inside=None):
        """A verified entry and its note, both synced."""
        source = note(inside or self.root, f"Noted: {statement}", f"{new_id()}.md")
        made = entry(inside or self.root, statement, source, statement)
        made.source = source
        await self.save(source, made)
        return made

    async def offer(self, made, **options):
        attribute = [ground["source"] for ground in made.body["grounds"] if "source" in ground]
        return await self.put(share_entry={"object": made.id, "attribute": attribute} | options)

    async def share(self, statement, **options):
        return done(await self.offer(await self.fact(statement), **options))["share"]

    async def offer_memory(self, made, **options):
        named = {"document": document_of(made.item_id), "version": made.id, "client_key": new_id()}
        return await self.put(memory_share=named | options)

    async def open(self, made, to=None, open=True):
        grant = {"folder": made.item_id, "to": to and to.id, "open": open}
        return (await self.write(grant=grant))["grants"]
