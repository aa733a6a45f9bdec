"""Reading the team's knowledge, and what others opened to this account."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import unquote

from circle_tui.checks import marks
from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.format.kinds import OWN_KEY
from circle_tui.format.references import join_path
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.knowledge import labels
from circle_tui.services.knowledge.addresses import HUB_ADDRESS
from circle_tui.services.remote.acts import flat, quoted, refuse_credentials
from circle_tui.services.remote.asking import asking
from circle_tui.sync import calls
from circle_tui.sync import team_replies as replies
from circle_tui.sync.glance import Pinned
from circle_tui.sync.http import HubClient
from circle_tui.sync.team_replies import Dispute as Dispute
from circle_tui.sync.team_replies import Entry as Entry
from circle_tui.sync.team_replies import Memory, Paged
from circle_tui.sync.team_replies import Team as Team

P = TypeVar("P", bound=Paged)
Scope = Literal["team", "shared"]

CONFIDENCES = ("low", "medium", "high")
MAX_PAGES = 5000
MAX_DEPTH, MAX_PATHS = 6, 256  # of one call


class Remote(NamedTuple):
    """An entry, note or memory on the Hub. Only an entry has its `text` before it is `read`."""

    address: str
    kind: str
    path: str
    title: str
    status: str
    owner: str
    text: str = ""
    entry: Entry | None = None
    memory: Memory | None = None

    @property
    def caveat(self) -> str:
        """What a reader must be told with it, if anything."""
        disputes = self.entry.disputes if self.entry else ()
        told = [_("disputed: {reason}").format(reason=flat(each.reason)) for each in disputes]
        data = self.entry.data if self.entry else None
        own = data.get(OWN_KEY) if isinstance(data, dict) else None
        if isinstance(own, dict) and (said := marks.read(own)).lifecycle != "current":
            told.insert(0, flat(labels.explained(labels.LIFECYCLES[said.lifecycle], said)))
        sound = self.status in ("verified", "current", "enabled")
        return "; ".join(told if sound else [self.status, *told])

    @property
    def whole(self) -> str:
        """With an entry's quotations, and the address of each one's source."""
        lines = [self.text]
        for ground in self.entry.grounds if self.entry else ():
            source = flat(f"— {ground.name or ''} hub:{ground.reference}")
            lines += ["", *quoted(ground.quotation), source]
        return "\n".join(lines)

    def json(self) -> dict[str, Any]:
        members = {name: getattr(self, name) for name in self._fields[:6]} | {"id": self.address}
        if self.entry and self.entry.id:
            wanted = {"version", "scope", "confidence", "disputes"}
            members |= self.entry.model_dump(mode="json", include=wanted, exclude_unset=True)
        return members | ({"caveat": self.caveat} if self.caveat else {})


async def standing(home: Home) -> Team:
    """Who this account is, its fellow members, and the folders opened by it and to it."""
    async with asking(home, discover=False) as (_binding, hub):
        return await calls.get(hub, Team, "team", team={})


async def browse(home: Home, scope: Scope, folder: str = "/") -> AsyncIterator[list[Remote]]:
    """The entries and notes in `folder`, at any depth, a page at a time."""
    async with asking(home, discover=False) as (_binding, hub):
        owners = {"team": ""}
        if scope == "shared":
            opened = (await calls.get(hub, Team, "team", team={})).shared
            owners = {each.space: each.name for each in opened}
        missing = []
        for space, owner in owners.items():
            try:
                async for page in _walk(hub, space, owner, wire_path(folder)):
                    yield page
            except calls.HubRefusal as refusal:
                if refusal.code != "NOT_FOUND":
                    raise
                missing.append(refusal)
        if missing and len(missing) == len(owners) and folder != "/":
            raise missing[0]


async def search(
    home: Home, query: str, scope: Scope, *, limit: int = 10, offset: int = 0
) -> tuple[list[Remote], bool]:
    """Entries, best first, and whether there are more."""
    refuse_credentials(query)
    if not query.strip():
        return [], False
    found: list[Entry] = []
    async with asking(home, discover=False) as (_binding, hub):
        arguments = {"search": query.strip()[:200], "scope": scope}
        async for page in _pages(hub, replies.Matches, arguments):
            found += page.matches
            if len(found) > offset + limit:
                break
    return list(map(of_entry, found[offset : offset + limit])), len(found) > offset + limit


async def memories(home: Home, scope: Scope) -> list[Remote]:
    async with asking(home, discover=False) as (_binding, hub):
        return list(map(_of_memory, await _memories(hub, scope=scope)))


async def loadable(home: Home) -> list[Pinned | CircleError]:
    """The team's memory for a session, each at the version listed, or why one is missing."""

    async def pinned(listed: Memory) -> Pinned | CircleError:
        try:
            at = {"document": listed.document, "version": listed.version, "for_session": True}
            found = await _memory(hub, at)
        except calls.HubRefusal as refusal:
            return refusal
        if calls.WITHHELD in (found.text, found.title):
            return CircleError("credential", _("It holds a credential."))
        return Pinned(listed.document, listed.version, found.title, listed.owner.name, found.text)

    async with asking(home, discover=False) as (_binding, hub):
        listed = await _memories(hub, scope="team", for_session=True)
        wanted = [each for each in listed if each.space == "team" and each.auto_load_allowed]
        reading = [asyncio.create_task(pinned(each)) for each in wanted]
        try:
            return await asyncio.gather(*reading)
        finally:
            for task in reading:
                task.cancel()


async def read(home: Home, address: str) -> Remote:
    if not (named := HUB_ADDRESS.fullmatch(address)):
        message = _("That is no address on the Hub.")
        raise CircleError("not_found", message, _("`circle team ls` lists the team's."))
    async with asking(home, discover=False) as (_binding, hub):
        if named["entry"]:
            return of_entry(await calls.get(hub, Entry, "entry", entry=named["entry"]))
        if named["memory"]:
            return await _memory(hub, {"document": named["memory"]})
        parts = []
        async for page in _pages(hub, replies.Referenced, {"reference": named["reference"]}):
            if page.content.entry:
                return of_entry(page.content.entry)
            parts.append(page.content.text or "")
        return Remote(address, "note", "", "", "current", "", _joined(parts))


async def disputes(home: Home) -> list[Dispute]:
    """The open and the unresolved, oldest first."""
    async with asking(home, discover=False) as (_binding, hub):
        pages = _pages(hub, replies.Disputes, {}, within="disputes")
        return [dispute async for page in pages for dispute in page.disputes]


def of_entry(entry: Entry) -> Remote:
    address, title = f"hub:{entry.id or entry.reference}", flat(entry.statement)[:200]
    named = (address, "entry", unquote(entry.path), title, entry.status, entry.owner.name)
    return Remote(*named, entry.statement, entry)


def wire_path(folder: str) -> str:
    return "/" + join_path(name for name in normal_text(folder).split("/") if name)


def terms(scope: str | None, confidence: str | None) -> dict[str, Any]:
    """Those that are given, as a call's members."""
    if confidence and confidence not in CONFIDENCES:
        raise CircleError("usage", _("The confidence is low, medium or high."))
    given = {"scope": scope, "confidence": confidence}
    return {name: value for name, value in given.items() if value}


def told_terms(given: dict[str, Any]) -> list[str]:
    told = {"scope": _("Scope: {}"), "confidence": _("Confidence: {}")}
    return [words.format(given[name]) for name, words in told.items() if name in given]


async def _pages(
    hub: HubClient,
    shape: type[P],
    arguments: dict[str, Any],
    *,
    member: str | None = None,
    within: str | None = None,
) -> AsyncIterator[P]:
    """With `within`, the arguments and the cursor are members of an argument of that name."""
    for _page in range(MAX_PAGES):
        page = await calls.get(hub, shape, member, **({within: arguments} if within else arguments))
        yield page
        cursor = page.next or (page.content.next if isinstance(page, replies.Referenced) else None)
        if not cursor:
            return
        arguments = arguments | {"cursor": cursor}
    raise hub.unreachable(_("its pages do not end"))


async def _walk(hub: HubClient, space: str, owner: str, path: str) -> AsyncIterator[list[Remote]]:
    waiting, seen = {path}, set[str]()
    while paths := sorted(waiting - seen)[:MAX_PATHS]:
        seen.update(paths)
        arguments = {"space": space, "paths": paths, "depth": MAX_DEPTH}
        async for page in _pages(hub, replies.Nodes, arguments):
            found = []
            for node in page.nodes:
                seen.add(node.path)
                waiting.update(child.path for child in node.children)
                found += [of_entry(e.model_copy(update={"path": node.path})) for e in node.entries]
                found += [
                    Remote(
                        f"hub:{s.reference}", "note", unquote(node.path), s.name, "current", owner
                    )
                    for s in node.sources
                ]
            yield found


async def _memories(hub: HubClient, **arguments: Any) -> list[Memory]:
    pages = _pages(hub, replies.Memories, arguments, member="memory_page", within="memory")
    return [memory async for page in pages for memory in page.items]


async def _memory(hub: HubClient, arguments: dict[str, Any]) -> Remote:
    reading = _pages(hub, Memory, arguments, member="memory_document", within="memory")
    pages = [page async for page in reading]
    return _of_memory(pages[0])._replace(text=_joined([page.markdown for page in pages]))


def _of_memory(memory: Memory) -> Remote:
    named = (f"hub:memory:{memory.document}", "memory", unquote(memory.path), memory.title)
    return Remote(*named, memory.state, memory.owner.name, memory=memory)


def _joined(pages: list[str]) -> str:
    """Scanned again, since a page's end may divide a value."""
    if calls.WITHHELD in pages:
        return calls.WITHHELD
    return str(calls.screened("".join(pages))) if len(pages) > 1 else pages[0]
