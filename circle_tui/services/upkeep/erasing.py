"""Erasing an item or a passage for good, from every file of this home.

`plan` says what would go. `here` erases what no Hub has; anything else goes through `purging`.
"""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from circle_tui.checks import erasure
from circle_tui.checks.erasure import Traces
from circle_tui.errors import CircleError
from circle_tui.format.kinds import Kind
from circle_tui.i18n import _, ngettext
from circle_tui.services.briefing import recall
from circle_tui.services.home import Home, open_home
from circle_tui.services.talking import sessions
from circle_tui.services.upkeep.sweeping import Sweep
from circle_tui.store import copying, index, items, packs
from circle_tui.store.db import Db, StoreFailure
from circle_tui.store.rewriting import Rewrite
from circle_tui.sync import ledger

MAX_TEXT = 10_000
LISTED = 10
# What is left to do of an erasure: see `purging`.
UNFINISHED = "erasing"


class Target(NamedTuple):
    items: list[str]
    phrases: list[str]


class Findings(NamedTuple):
    """Items by label: those that go, that change, and that say some of the same and stay.

    `work` names the proposals and runs that go, and `records` counts the other things that hold
    the text. `sources` are imported files, `within` longer words, and `aside` the stores kept so.
    """

    removed: list[str]
    rewritten: list[str]
    alike: list[str]
    work: list[str]
    records: int
    sources: list[str]
    within: list[str]
    aside: list[str]

    @property
    def lines(self) -> list[str]:
        n, within = (
            self.records,
            ", ".join(self.within[:LISTED] + ["…"] * (len(self.within) > LISTED)),
        )
        lines = [
            bool(within)
            and _("It is part of longer words, which lose it too: {words}").format(words=within),
            *listed(_("Removed, with all history:"), self.removed),
            *listed(_("The text or a quotation of it is taken out of:"), self.rewritten),
            *listed(_("These hold some of it, and are removed whole:"), self.work),
            n
            and ngettext(
                "It is taken out of {n:,} message, log or other record.",
                "It is taken out of {n:,} messages, logs and other records.",
                n,
            ).format(n=n),
            *listed(_("The same is erased from the stores that were kept aside:"), self.aside),
        ]
        return [line for line in lines if isinstance(line, str)]

    @property
    def remains(self) -> list[str]:
        return [
            *listed(_("These say some of the same, and stay as they are:"), self.alike),
            *listed(_("The imported files stay, and are skipped until they change:"), self.sources),
            _(
                "Circle cannot reach backups, exports, files in your projects, what was shared with"
                " the team, agents' own transcripts, or the same thing said in other words."
            ),
        ]


class Plan(NamedTuple):
    """`synced`: it has left this home. `purges`: for the Hub that it is bound to."""

    target: Target
    findings: Findings
    synced: bool
    purges: bool

    @property
    def elsewhere(self) -> list[str]:
        if self.purges:
            return [
                _("Other devices keep it until you run `circle sync adopt` on each."),
                _("The Hub's own backups keep it too; ask its admin."),
            ]
        told = _(
            "It was synced once. Other devices keep it, and so does a Hub that was not purged."
        )
        return [told] if self.synced else []

    @property
    def description(self) -> str:
        steps = _(
            "The Hub may have it, and can only erase everything. So Circle syncs, has the Hub erase"
            " its copy, erases the text here, and uploads the rest again. Shared folders and"
            " published packs must then be shared again."
        )
        return "\n".join(
            [
                *self.findings.lines,
                *[steps] * self.purges,
                _("This cannot be undone."),
                "",
                *self.findings.remains,
                *self.elsewhere,
            ]
        )


def listed(heading: str, names: list[str]) -> list[str]:
    more = [_("… and {n:,} more").format(n=len(names) - LISTED)] * (len(names) > LISTED)
    return [heading, *(f"  {name}" for name in [*names[:LISTED], *more])] if names else []


async def plan(home: Home, *, ref: str = "", text: str = "") -> Plan:
    """For the item at `ref`, or all in that folder; or for `text`, wherever it stands."""
    if not ref and not (len(text) <= MAX_TEXT and erasure.is_erasable(text)):
        message = _("The text must have {least} to {most:,} characters, and not be part of {mark}.")
        raise CircleError(
            "bad_text",
            message.format(least=erasure.SHORTEST, most=MAX_TEXT, mark=erasure.MARK),
            _("Give another passage, or erase the whole item."),
        )

    def look(db: Db) -> Plan:
        target = Target(_items_at(db, ref), []) if ref else Target(_packs_saying(db, text), [text])
        rewrite = Rewrite(db, *target).plan()
        found, synced = survey(rewrite, home.path), _was_synced(rewrite)
        return Plan(target, found, synced, synced and ledger.uploads(db))

    planned = await home.store.read_aside(look)
    if not planned.findings.lines:
        raise CircleError("not_found", _("Nothing in this home holds that."))
    return planned


async def here(home: Home, planned: Plan) -> str:
    """Only for a yes from the person. Returns what remains where."""

    def rewritten(db: Db) -> Rewrite:
        rewrite = Rewrite(db, *planned.target).plan()
        if _was_synced(rewrite) and ledger.uploads(db):
            message = _("Nothing was erased: the Hub may have got it meanwhile.")
            raise CircleError("stale", message, _("Ask for it again."))
        db.set_fact(UNFINISHED, {"remains": [*planned.findings.remains, *planned.elsewhere]})
        return rewrite

    await carry_out(home, planned.target, rewritten)
    try:
        return await conclude(home)
    except CircleError as error:
        raise interrupted(error) from None


def interrupted(error: CircleError) -> CircleError:
    go_on = _("The erasure is unfinished. `circle erase` goes on with it.")
    return CircleError(error.code, error.message, f"{error.next} {go_on}".strip())


async def carry_out(home: Home, target: Target, rewritten: Callable[[Db], Rewrite]) -> None:
    """One transaction, in which `rewritten` may still refuse. `conclude` must follow."""
    for id in await home.store.read(Db.column, "SELECT id FROM sessions WHERE in_turn"):
        with sessions.turn(home, id):  # or its reply could bring the text back
            pass

    def erase(db: Db) -> None:
        _erase(rewritten(db), home.path)
        db.set_fact(UNFINISHED, db.fact(UNFINISHED) | {"aside": target})

    await home.store.write(erase)


async def wipe(home: Home) -> None:
    """Erase it from the stores that were kept aside, and from the free space of each file."""
    left = await home.store.read(Db.fact, UNFINISHED)
    for leftover in home.path.glob(f"{copying.SCRATCH}*"):  # of a backup or restore that was killed
        shutil.rmtree(leftover, ignore_errors=True)
    if target := left.pop("aside", None):
        for folder in copying.kept_aside(home.path):
            try:
                async with open_home(folder) as old:
                    await old.store.write(lambda db: _erase(Rewrite(db, *target).plan(), old.path))
                    await old.store.scrub()
            except StoreFailure:
                told = _("The damaged store in {path} may hold it. Delete that folder.")
                left["remains"].append(told.format(path=folder))
        await home.store.write(Db.set_fact, UNFINISHED, left)
    await home.store.scrub()


async def conclude(home: Home) -> str:
    await wipe(home)
    left = await home.store.read(Db.fact, UNFINISHED)
    await home.store.write(Db.set_fact, UNFINISHED, None)
    # A source's name may be the very text, and these lines name sources.
    try:
        await home.store.scrub()
    except StoreFailure:
        await home.store.write(Db.set_fact, UNFINISHED, left)
        raise
    return "\n".join(left["remains"])


def survey(rewrite: Rewrite, home: Path) -> Findings:
    db = rewrite.db
    traces, alike = _traces(rewrite)
    swept = Sweep(db, rewrite.phrases, traces, _gone(rewrite), apply=False).run(home)
    changed = rewrite.changed_items()
    staying = {new.item_id for new in rewrite.successors.values() if new}
    staying.update(rewrite.load(id).item_id for id in rewrite.kept)
    staying -= rewrite.items  # at most an unsent edit's new lines are left of these
    within = Counter(
        word
        for phrase in rewrite.phrases
        for id in rewrite.successors
        for text in rewrite.texts(rewrite.load(id))
        for word in erasure.longer_words(text, phrase)
    )
    sources = [
        source
        for source, id in db.run("SELECT source, revision FROM imports")
        if (now := db.successor(id)) in rewrite.successors and _loses_bytes(rewrite, now)
    ]

    def labels(ids: list[str]) -> list[str]:
        return sorted(item.label for id in ids if (item := items.by_id(db, id)))

    return Findings(
        labels([id for id in changed if id not in staying]),
        labels([id for id in changed if id in staying]),
        labels(alike),
        swept.removed + _loose_packs(db, rewrite.phrases),
        swept.found.total(),
        sources,
        [word for word, _n in within.most_common()],
        list(map(str, copying.kept_aside(home))),
    )


def _erase(rewrite: Rewrite, home: Path) -> None:
    db, changed = rewrite.db, rewrite.changed_items()
    traces, _alike = _traces(rewrite)
    gone = _gone(rewrite)
    _remember(rewrite)
    _remove_packs(rewrite)
    rewrite.move_heads()
    index.refresh(db, changed)
    db.run(
        "DELETE FROM vectors WHERE item IN (SELECT value FROM json_each(?))", json.dumps(changed)
    )
    rewrite.discard()
    # Until its segments are merged, the word index only marks a word as deleted.
    db.run("INSERT INTO words (words) VALUES ('optimize')")
    try:
        Sweep(db, rewrite.phrases, traces, gone, apply=True).run(home)
    except OSError as error:
        message = _("Cannot write {path}: {cause}.")
        message = message.format(path=error.filename, cause=error.strerror)
        raise CircleError("unwritable", message, _("Check the file and its permissions.")) from None
    recall.outdate(db)
    db.touch()


def _traces(rewrite: Rewrite) -> tuple[Traces, list[str]]:
    """What gives the text away in a record, and the items that stay although they share some."""
    dropped = [rewrite.load(id) for id, new in rewrite.successors.items() if not new]
    texts = [text for old in dropped for text in rewrite.texts(old)]
    texts += [f"# {PurePosixPath(old.name).stem}" for old in dropped if old.kind is Kind.NOTE]
    traces, alike = Traces([*texts, *rewrite.phrases]), {}
    for stays in [*map(rewrite.load, rewrite.kept), *filter(None, rewrite.successors.values())]:
        if traces.spare("\n".join(rewrite.texts(stays))):
            alike[stays.item_id] = True
    return traces, list(alike)


def _gone(rewrite: Rewrite) -> set[str]:
    return {*rewrite.items, *(id for id, new in rewrite.successors.items() if not new)}


def _loses_bytes(rewrite: Rewrite, id: str) -> bool:
    old, new = rewrite.load(id), rewrite.successors[id]
    return bool(old.body.get("size")) and not (new and new.body["chunks"] == old.body["chunks"])


def _remember(rewrite: Rewrite) -> None:
    """Digests, by which sync and import know what must not come back."""
    erased = [id for id in rewrite.successors if _loses_bytes(rewrite, id)]
    digests = {rewrite.load(id).body["raw_sha256"] for id in erased}
    digests -= {rewrite.load(id).body.get("raw_sha256") for id in rewrite.kept}
    rows = ([digest] for digest in [*rewrite.successors, *digests])
    rewrite.db.connection.executemany("INSERT OR IGNORE INTO erased VALUES (?)", rows)


def _was_synced(rewrite: Rewrite) -> bool:
    """A sync that has not ended may have uploaded anything."""
    db = rewrite.db
    unsure = ledger.binding(db) and (ledger.owes_sync(db) or db.value("SELECT 1 FROM set_aside"))
    return any(unsure or ledger.was_sent(db, id) for id in rewrite.successors)


def _items_at(db: Db, ref: str) -> list[str]:
    """With the excerpts saved for them alone. Folders stay, since others may be filling them."""
    inside = """WITH RECURSIVE inside (id) AS (
        SELECT ? UNION SELECT items.id FROM inside JOIN items ON folder = inside.id
    ) SELECT id FROM inside JOIN items USING (id) WHERE kind <> 'folder'"""
    ids = db.column(inside, items.find(db, ref, trash=True).id)
    theirs = """SELECT note FROM excerpts JOIN citations ON cited = note GROUP BY note
        HAVING min(entry IN (SELECT value FROM json_each(?)))"""
    return [*ids, *db.column(theirs, json.dumps(ids))]


def _packs_saying(db: Db, text: str) -> list[str]:
    """A pack's files are pinned by their digests, so one that holds the text goes whole."""
    named = set(_pack_names(db, [text]))
    return [item.id for item in items.select(db, "i.kind = 'pack'") if item.name in named]


def _pack_names(db: Db, phrases: list[str]) -> Iterator[str]:
    manifests = list(map(json.loads, db.column("SELECT manifest FROM pack_versions")))
    for item in items.select(db, "i.kind = 'pack'"):
        manifests += [old.body["manifest"] for old in db.ancestry(item.heads) if old.live]
    for manifest in manifests:
        held = [data.decode(errors="replace") for data in packs.blobs(db, manifest).values()]
        said = [manifest["id"], manifest["title"], manifest["description"], *held]
        said += [file["path"] for file in manifest["files"]]
        if any(erasure.blotted(text, phrases) != text for text in said):
            yield manifest["id"]


def _loose_packs(db: Db, phrases: list[str]) -> list[str]:
    """Teammates' packs are no items here."""
    names = sorted(set(_pack_names(db, phrases)))
    return [_("Pack {name}").format(name=name) for name in names if packs.of_teammates(db, name)]


def _remove_packs(rewrite: Rewrite) -> None:
    db = rewrite.db
    dropped = (rewrite.load(id) for id, new in rewrite.successors.items() if not new)
    names = {old.name for old in dropped if old.kind is Kind.PACK}
    names -= {old.name for old in map(rewrite.load, rewrite.kept) if old.kind is Kind.PACK}
    for name in {*names, *_pack_names(db, rewrite.phrases)}:
        for table in ("pack_versions", "pack_choices", "pack_installs"):
            db.run(f"DELETE FROM {table} WHERE pack = ?", name)
    db.run(
        """DELETE FROM pack_files WHERE digest NOT IN (
            SELECT json_extract(value, '$.sha256')
            FROM pack_versions, json_each(manifest, '$.files'))"""
    )
