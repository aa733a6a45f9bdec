"""Keeping the derived tables in step with the heads: paths, words, conflicts and statuses."""

import json
from collections.abc import Iterable
from functools import partial

from circle_tui.checks import excerpts, marks, quotations, wikilinks
from circle_tui.format.folders import Folder, Place, survey
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.store import vectors, words
from circle_tui.store.db import Db
from circle_tui.store.items import IS_FOLDER
from circle_tui.store.schema import INDEX, INDEX_TABLES, INDEX_VERSION
from circle_tui.store.summary import links_in, quoted_project, summarise
from circle_tui.store.vocabulary import Tally

_AMONG = "IN (SELECT value FROM json_each(?))"
_CAUSE = """CASE
    WHEN forked THEN 'versions'
    WHEN NOT live THEN (SELECT 'deleted' FROM items o WHERE o.folder = i.id AND o.live)
    WHEN kind = 'folder' AND EXISTS (
        SELECT 1 FROM items o WHERE o.folder = i.folder AND o.name = i.name COLLATE NOCASE
        AND o.name = i.name AND o.live AND o.kind = 'folder' AND o.n <> i.n
    ) OR EXISTS (
        SELECT 1 FROM items o
        WHERE o.digest = i.digest AND +o.folder = i.folder AND +o.live AND o.n <> i.n
    ) THEN 'twin'
    ELSE (SELECT 'inside' FROM folders WHERE id IN (i.id, i.folder) AND troubled) END"""


def rebuild(db: Db) -> None:
    clear(db)
    refresh(db, db.column("SELECT item FROM heads"))


def clear(db: Db) -> None:
    for table in INDEX_TABLES:
        db.run(f"DROP TABLE IF EXISTS {table}")
    for statement in INDEX:
        db.run(statement)
    db.set_fact("index_version", INDEX_VERSION)


def refresh(db: Db, items: Iterable[str]) -> None:
    """Derive everything again for `items`, whose heads changed, and for what depends on them."""
    changed = list(dict.fromkeys(items))
    if not changed:
        return
    ids = json.dumps(changed)
    neighbours, folders_changed = _neighbours(db, ids)
    old = db.run(
        f"SELECT n, shown FROM items WHERE id {_AMONG} AND live ORDER BY n", ids
    ).fetchall()
    tally = Tally()
    for n, shown in old:
        words.forget(db, n, [summarise(db.load(id), db.load) for id in shown.split()], tally)
        db.run("DELETE FROM links WHERE n = ?", n)
    vectors.forget(db, ids)
    db.run(f"DELETE FROM items WHERE id {_AMONG}", ids)
    db.run(f"DELETE FROM observations WHERE entry {_AMONG}", ids)
    db.run(f"DELETE FROM excerpts WHERE note {_AMONG}", ids)
    db.run(f"DELETE FROM citations WHERE entry {_AMONG}", ids)
    for item in changed:
        _add(db, item, tally)
    tally.save(db)
    vectors.outdate(db, ids)

    new_neighbours, folders_added = _neighbours(db, ids)
    affected = {*changed, *neighbours, *new_neighbours}
    if folders_changed or folders_added:
        affected |= _place_folders(db)
    filed = "SELECT i.id, path FROM items i CROSS JOIN folders f ON f.id = i.folder"
    for id, path in db.run(f"{filed} WHERE i.id {_AMONG} AND instr(path, '@')", ids).fetchall():
        db.run("UPDATE items SET filed = ? WHERE id = ?", _project_of(path), id)
    ids = json.dumps(list(affected))
    db.run(f"UPDATE items AS i SET conflict = {_CAUSE} WHERE id {_AMONG}", ids)
    _verify(db, ids)
    db.touch()


def standing(db: Db, revision: Obj) -> quotations.Standing:
    """Whether a cited revision is still its item's only head."""
    sql = "SELECT shown, live, conflict FROM items WHERE id = ?"
    shown, live, conflict = db.run(sql, revision.item_id).fetchone() or ("", False, None)
    return "conflict" if conflict else "current" if live and shown == revision.id else "changed"


def _add(db: Db, item: str, tally: Tally) -> None:
    heads = [db.load(head) for head in db.heads(item)]
    if not heads:
        return
    live = [head for head in heads if head.live]
    shown = live or [next(r for r in db.ancestry(head.id for head in heads) if r.live)]
    summaries = [summarise(revision, db.load) for revision in shown]
    first, (title, _heading, body, tags, _start, said, _date) = shown[0], summaries[0]
    is_entry = first.kind is Kind.ENTRY
    applicability = first.body["content"]["applicability"] if is_entry else None
    origin = excerpts.provenance(body) if first.kind is Kind.NOTE else None
    n = db.run(
        "INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?,"
        " ?, ?, ?, ?, ?, NULL, ?)",
        item,
        first.kind.name.lower(),
        first.folder,
        title if is_entry else first.name,
        title,
        " ".join(revision.id for revision in shown),
        bool(live),
        len(heads) > 1,
        db.origin((live or heads)[0].id).at,
        first.name if is_entry else None,
        json.dumps(tags) if tags else None,
        json.dumps(applicability) if applicability else None,
        first.body.get("state"),
        wikilinks.key(first.name) if live and first.kind is Kind.NOTE else None,
        said.lifecycle,
        said.successor and db.successor(said.successor),
        said.review,
        "" if origin else said.layer,
        said.scope or quoted_project(first, db.load),
        said.confidence,
    ).lastrowid
    if live:
        words.add(db, n or 0, first, summaries, tally)
        for ground in first.body.get("grounds", ()):
            if cited := quotations.cited_by(ground):
                db.run("REPLACE INTO citations VALUES (?, ?)", db.load(cited).item_id, item)
        if origin:
            db.run("INSERT INTO excerpts VALUES (?, ?, ?)", item, *origin)
        # An entry's searched text has its quotations too, whose links are the source's.
        for link in links_in(first, first.body["content"]["statement"] if is_entry else body):
            db.run(
                "REPLACE INTO links VALUES (?, ?, ?)", n, link.target, wikilinks.key(link.target)
            )


def _neighbours(db: Db, ids: str) -> tuple[set[str], bool]:
    """These items' folders and twins, whose conflicts may change; and whether one is a folder."""
    rows = db.run(
        f"SELECT DISTINCT kind, folder, digest FROM items WHERE id {_AMONG}", ids
    ).fetchall()
    digests = json.dumps([digest for _kind, _folder, digest in rows if digest])
    found = {folder for _kind, folder, _digest in rows if folder}
    found.update(db.column(f"SELECT id FROM items WHERE digest {_AMONG}", digests))
    return found, any(kind == "folder" for kind, _folder, _digest in rows)


def _place_folders(db: Db) -> set[str]:
    """Work out folder paths again; returns the items whose conflict that may have changed."""
    rows = db.run(f"SELECT id, folder, name, live, forked FROM items i WHERE {IS_FOLDER}")
    places = survey({id: Folder(*folder) for id, *folder in rows})
    before = {id: Place(*place) for id, *place in db.run("SELECT * FROM folders")}
    affected = set(db.column("SELECT id FROM items WHERE conflict = 'twin'"))
    for id in before.keys() - places.keys():
        db.run("DELETE FROM folders WHERE id = ?", id)
    for id, place in places.items():
        if place.troubled:
            affected.add(id)
        if place != before.get(id):
            db.run("REPLACE INTO folders VALUES (?, ?, ?)", id, *place)
            if id in before and (key := _project_of(place.path)) != _project_of(before[id].path):
                db.run("UPDATE items SET filed = ? WHERE folder = ? AND live", key, id)
            if place.troubled != (id in before and before[id].troubled):
                affected.update(
                    [id], db.column("SELECT id FROM items WHERE folder = ? AND live", id)
                )
    return affected


def _project_of(folder: str) -> str | None:
    return filing.key if (filing := marks.filing_of(folder)) else None


def resting_on(db: Db, ids: str) -> list[tuple[str, str, bool]]:
    """The live entries among a JSON list of items, and all that rest on any of them.

    Each comes as its id, the heads it shows, and whether it is in conflict.
    """
    return db.run(
        """WITH RECURSIVE resting (id) AS (
            SELECT value FROM json_each(?)
            UNION SELECT entry FROM resting JOIN citations ON cited = resting.id
        ) SELECT id, shown, conflict IS NOT NULL FROM resting CROSS JOIN items USING (id)
        WHERE kind = 'entry' AND live""",
        ids,
    ).fetchall()


def _verify(db: Db, ids: str) -> None:
    parsed = quotations.documents(db.load)
    for id, shown, conflict in resting_on(db, ids):
        entry = db.load(shown.partition(" ")[0])
        if conflict:
            reason: str | None = quotations.Reason.CONFLICT
        else:
            reason = quotations.verify(entry, db.load, partial(standing, db), parsed).reason
        status = "unverified" if reason else "verified"
        db.run("UPDATE items SET status = ?, reason = ? WHERE id = ?", status, reason, id)
        parsers = sorted({g["parser"] for g in entry.body["grounds"] if "parser" in g})
        observed = id, entry.id, quotations.RULE_VERSION, " ".join(parsers)
        db.run("REPLACE INTO observations VALUES (?, ?, ?, ?)", *observed)
