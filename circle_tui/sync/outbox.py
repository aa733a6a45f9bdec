"""What a push is made of: the waiting rows, their unsent objects, and the next snapshot."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence

from circle_tui.format.graph import bottom_up
from circle_tui.format.inventory import Row, make_snapshot, paginate, rows_of
from circle_tui.format.kinds import ITEM_KINDS, MAX_ROWS, MAX_SET, Kind
from circle_tui.format.objects import Obj, revision
from circle_tui.i18n import _
from circle_tui.store.db import Db
from circle_tui.sync.adopt import hub_page
from circle_tui.sync.ledger import READY, Halt


def waiting(db: Db) -> tuple[list[Row], list[Row]]:
    """The rows to send, and those that the Hub has refused before.

    Any leading part of a list can be committed alone: folders come first, from the top down.
    """
    ready = set(db.column(f"SELECT item FROM {READY}"))
    found = db.run(
        """SELECT item, kind, revisions, length(path) FROM heads
        CROSS JOIN items ON items.id = item LEFT JOIN folders ON folders.id = item
        WHERE pending AND item NOT IN (SELECT item FROM set_aside WHERE heads IS NULL)"""
    )
    ranked = sorted(
        (ITEM_KINDS.index(kind), depth or 0, Row(item, kind, tuple(heads.split())))
        for item, word, heads, depth in found
        for kind in [Kind[word.upper()]]
    )
    rows = [row for _kind, _depth, row in ranked]
    return [r for r in rows if r.item_id in ready], [r for r in rows if r.item_id not in ready]


def unsent(db: Db, heads: list[str]) -> list[str]:
    def only_unsent(ids: list[str]) -> list[str]:
        return [id for id in ids if not db.is_sent(id)]

    return list(bottom_up(only_unsent(heads), lambda id: only_unsent(db.load(id).edges)))


def next_snapshot(db: Db, rows: Sequence[Row], page_rows: int) -> list[Obj]:
    """The new pages and, last, the snapshot that has `rows` on top of the agreed one.

    Only pages that hold a changed item are written again, whoever laid them out.
    """
    spans = db.run("SELECT low, high, id FROM hub_pages ORDER BY low").fetchall()
    ids = sorted(row.item_id for row in rows)
    holder = {
        row.item_id: page
        for low, high, page in spans
        if bisect_left(ids, low) < bisect_right(ids, high)
        for row in rows_of(hub_page(db, page))
    }
    placed: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        nearest = max(0, bisect_right(spans, row.item_id, key=lambda span: span[0]) - 1)
        placed[holder.get(row.item_id) or (spans[nearest][2] if spans else "")].append(row)

    kept = [page for _low, _high, page in spans if page not in placed]
    pages = [
        new for page, changed in placed.items() for new in _repaged(db, [page], changed, page_rows)
    ]
    if len(kept) + len(pages) > MAX_SET:
        kept, pages = [], _repaged(db, [*kept, *placed], rows, MAX_SET)
    if len(pages) > MAX_SET:
        cause = _("A Hub takes at most {limit:,} items, deleted ones included.")
        raise Halt("paused", cause.format(limit=MAX_ROWS), _("Keep the rest in another home."))
    parents = [agreed] if (agreed := db.fact("snapshot")) else []
    return [*pages, make_snapshot(parents, kept + [page.id for page in pages])]


def without_unsent_history(db: Db, row: Row) -> dict[str, Obj]:
    """Each head with unsent ancestors, descending straight from what the Hub has accepted."""
    shortened = {}
    for head in map(db.load, row.heads):
        reached = bottom_up(head.parents, lambda id: [] if db.is_sent(id) else db.load(id).parents)
        accepted = db.unite(id for id in reached if db.is_sent(id))
        if list(accepted) != head.parents and (accepted or head.live):
            shortened[head.id] = revision(head.kind, head.item_id, accepted, head.state)
    return shortened


def _repaged(db: Db, pages: list[str], changed: Sequence[Row], most: int) -> list[Obj]:
    before = [row for page in pages if page for row in rows_of(hub_page(db, page))]
    return [
        # Parsed, the pages of a large store would take several times the memory.
        Obj(page.id, page.kind, page.data)
        for page in paginate({row.item_id: row for row in (*before, *changed)}.values(), most)
    ]
