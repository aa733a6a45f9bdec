"""Planning what leaves the personal space: a copy for the team, or a folder opened to read."""

import json
from urllib.parse import unquote

from circle_tui.checks.content import text_of
from circle_tui.checks.quotations import Reason, cited_by, explain
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.format.objects import note_bytes
from circle_tui.i18n import _
from circle_tui.services.home import Home, reads
from circle_tui.services.knowledge import memory
from circle_tui.services.knowledge.addresses import is_address
from circle_tui.services.remote import team
from circle_tui.services.remote.acts import Act, quoted, refuse_credentials
from circle_tui.services.remote.asking import asking, unbound
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import OWN_KEY, summarise
from circle_tui.sync import calls, ledger
from circle_tui.sync.team_replies import Grant, MemoryCheck, Person

# Either leads to the mode switch. The second is the Hub's, when this home has not heard yet.
LOCAL_ONLY = ("local_only", "SYNC_MODE_LOCAL")


async def share(
    home: Home, ref: str, *, into: str = "/", scope: str = "", confidence: str = ""
) -> Act:
    """`into` is a folder of the team's; `scope` says in words where an entry holds."""
    refuse_credentials(into, scope)
    item, url = await ready(home, ref, "entry", "memory")
    path = team.wire_path(into)
    goes = _("It goes to the team at {url}, into {path}, for every member to read:")
    lines = [goes.format(url=url, path=unquote(path))]
    if item.kind == "entry":
        told, cited = await home.store.read(_entry, item)
        terms = team.terms(scope, confidence)
        lines += [*told, *team.told_terms(terms)]
        call = {"object": item.revision, "attribute": cited, "team_path": path} | terms
        arguments = {"share_entry": call}
    elif scope or confidence:
        raise CircleError("usage", _("Only an entry has a scope and a confidence."))
    else:
        call = {"document": sha256(item.id.encode()), "version": item.revision, "team_path": path}
        arguments = {"memory_share": call | {"client_key": home.world.new_id()}}
        lines += await _memory(home, item, arguments["memory_share"])
    lines += ["", _("The team's copy is its own: it stays if you change or delete yours.")]
    title = _("Share “{title}”").format(title=item.title)
    question, done = _("Share it with the team?"), _("Shared with the team.")
    return Act(title, question, lines, done, [arguments], {item.id: item.revision})


async def grant(home: Home, ref: str, to: str | None, *, open: bool) -> Act:
    """Open a folder to the member named `to` or, with None, to everyone; or close it again."""
    folder = (await ready(home, ref, "folder"))[0] if open else None
    standing = await team.standing(home)
    person = None if to is None else member_named(standing.members, to)
    whom = person.name if person else _("everyone on this Hub")
    given = [each for each in standing.grants if (each.to and each.to.id) == (person and person.id)]
    folder = folder or await _to_close(home, ref, given)
    words = {"path": folder.path, "whom": whom}
    if open:
        question, done = _("Open the folder?"), _("{path} is open to {whom}.")
        told = _(
            "{path} becomes readable to {whom}: its notes, entries and memories, at any depth,"
            " now and as they change. They can change nothing, and their agents load none of it."
        )
    elif folder.id in (each.folder for each in given):
        question, done = _("Close the folder?"), _("{path} is no longer opened to {whom}.")
        told = _("{path} is no longer opened to {whom}. Any other opening stays as it is.")
    else:
        message = _("{path} was not opened to {whom}.").format_map(words)
        raise CircleError("not_found", message, _("`circle team members` lists what is open."))
    call = {"grant": {"folder": folder.id, "to": person and person.id, "open": open}}
    return Act(folder.path, question, [told.format_map(words)], done.format_map(words), [call])


@reads
def ready(db: Db, ref: str, *kinds: str) -> tuple[Item, str]:
    """The item, if nothing here stands against sharing it, and the Hub's address."""
    if not (binding := ledger.binding(db)):
        raise unbound()
    if (db.fact("problem") or [""])[0] == "local_only":
        message = _("Sharing is off: this account is local only, so the Hub has nothing to copy.")
        raise CircleError("local_only", message, _("`circle sync mode hub` switches it."))
    item = _find(db, ref)
    if item.kind not in kinds:
        message = _("Only an entry or a memory can be shared, and only a folder opened.")
        how = _("Share an entry that quotes a note, or open its folder with `circle team open`.")
        raise CircleError("wrong_kind", message, how)
    if item.conflict:
        raise CircleError("conflict", _("It is in conflict."), _("Settle that first."))
    if is_address(ref) and items.find_version(db, ref).revision != item.revision:
        raise CircleError("stale", _("That is an earlier version."), _("Share the latest one."))
    if item.kind == "entry" and item.status != "verified":
        why = explain(Reason(item.reason)) if item.reason else ""
        raise CircleError("unverified", _("Only a verified entry can be shared."), why)
    if item.lifecycle != "current":
        message = _("Only a current entry can be shared.")
        raise CircleError("not_current", message, _("Share what holds now, or mark it as current."))
    if not db.is_sent(item.revision):
        message = _("It has not reached the Hub yet.")
        raise CircleError("unsynced", message, _("Run `circle sync`, then try again."))
    return item, binding.url


@reads
def _to_close(db: Db, ref: str, given: list[Grant]) -> Item:
    """One in the trash too, which would otherwise be open again the moment it is restored."""
    for each in given:
        named = ref == each.folder or team.wire_path(ref) == each.path
        if named and (folder := items.by_id(db, each.folder)) and not folder.live:
            return folder
    return items.find_kind(db, ref, "folder")


def _find(db: Db, ref: str) -> Item:
    try:
        return memory.find(db, ref)  # which also goes by its title
    except CircleError:
        return items.find(db, ref)


def _entry(db: Db, item: Item) -> tuple[list[str], list[str]]:
    """What the team would get, and the revisions of the notes among it."""
    entry = db.load(item.revision)
    lines, notes = quoted(text_of(entry, db.load)), []
    if tags := summarise(entry, db.load).tags:
        lines.append(_("Tags: {tags}").format(tags=", ".join(tags)))
    # Another client may have put more in the entry than any screen of Circle's shows.
    if (data := entry.body["content"]["data"]) not in ({}, {OWN_KEY: {"tags": list(tags)}}):
        lines.append(_("Its data: {data}").format(data=json.dumps(data, ensure_ascii=False)))
    if applies := entry.body["content"]["applicability"]:
        lines.append(_("Applies: {where}").format(where=json.dumps(applies, ensure_ascii=False)))
    lines += ["", _("These sources go with it, whole and under your name:")]
    for ground in entry.body["grounds"]:
        cited = db.load(cited_by(ground) or item.revision)
        source = items.find(db, cited.item_id, trash=True)
        if "source" in ground:
            notes.append(cited.id)
            told = _("{path} (all {n:,} bytes), for the words")
            if source.revision != cited.id:
                told = _("{path} (all {n:,} bytes of an earlier version), for the words")
            lines.append(told.format(path=source.path, n=len(note_bytes(cited, db.load))))
        else:
            told = _("The entry {entry}, which the team must have already, for the words")
            lines.append(told.format(entry=source.label))
        lines += quoted(db.load(ground["quotation"]).data.decode(errors="replace"))
    return lines, sorted(set(notes))


async def _memory(home: Home, item: Item, call: dict[str, object]) -> list[str]:
    async with asking(home, discover=False) as (_binding, hub):
        result = await calls.put(hub, {"memory_share": call | {"check_only": True}})
        checked = calls.shaped(hub, MemoryCheck, result.get("memory_share"))
    for check in checked.checks:
        if check.state == "failed":
            raise calls.HubRefusal(check.code or "refused", check.message or "", check.fix)
    text = await home.store.read(lambda db: text_of(db.load(item.revision), db.load))
    lines = [_("The memory “{title}”").format(title=item.name), *quoted(text), ""]
    lines.append(_("Every member's agents will load it, in every project."))
    return lines + [_("It replaces the copy that you shared before.")] * (
        checked.effect == "replace"
    )


def member_named(members: tuple[Person, ...], name: str) -> Person:
    for member in members:
        if name in (member.name, member.id):
            return member
    message = _("No member is called “{name}”.").format(name=name)
    raise CircleError("not_found", message, _("`circle team members` lists them."))
