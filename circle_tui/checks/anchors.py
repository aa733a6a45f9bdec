"""Moving an entry's grounds to later versions of their sources. What is quoted never changes."""

from collections.abc import Callable, Hashable

from circle_tui.checks import quotations
from circle_tui.checks.parsers import PARSERS, select
from circle_tui.checks.parsers.lines import with_lf
from circle_tui.format.canonical import jcs
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj, blob, note_bytes, revision

Ground = dict[str, str]


class Anchoring:
    """`head` gives an item's only head, if that is live. `blobs` gathers new quotations.

    The result depends on the objects alone, so two devices make the very same revision.
    """

    def __init__(self, load: Load, head: Callable[[str], Obj | None]) -> None:
        self.blobs: list[Obj] = []
        self._load = load
        self._head = head
        self._document = quotations.documents(load)

    def successor(self, entry: Obj) -> Obj | None:
        """None when no ground has anywhere to move."""
        old = entry.body["grounds"]
        moved = [self._moved(entry, ground) or ground for ground in old]
        if moved == old:
            return None
        state = entry.state | {"grounds": list({jcs(g): g for g in moved}.values())}
        return revision(Kind.ENTRY, entry.item_id, [entry.id], state)

    def _moved(self, entry: Obj, ground: Ground) -> Ground | None:
        id = quotations.cited_by(ground)
        now = self._head(self._load(id).item_id) if id else None
        if not now or now.id == id or now.item_id == entry.item_id:
            return None
        quotation = self._load(ground["quotation"]).data
        if now.kind is Kind.ENTRY:
            stands = quotations.is_quoted(quotation, now.body["content"]["statement"])
            return ground | {"entry": now.id} if stands else None
        if ground["parser"] not in PARSERS:
            return None  # what the quotation means is for a version that knows the parser
        passage = select(self._document(now.id, ground["parser"]), ground["selector"])
        if quotations.is_quoted(quotation, passage):
            return ground | {"source": now.id}
        try:
            words = quotation.decode()
        except UnicodeDecodeError:
            return None
        content, near = note_bytes(now, self._load), quotations.first_line(ground)
        if not (found := quotations.locate(content, now.body["media_type"], words, near)):
            return None
        self.blobs.append(blob(found.quotation.encode()))  # its line endings may differ
        return found.ground(now.id, self.blobs[-1].id)


def quoted(ground: Ground, load: Load) -> tuple[str, str]:
    """The item that a ground cites and the words it quotes, which re-anchoring leaves alone."""
    id = quotations.cited_by(ground)
    words = with_lf(load(ground["quotation"]).data.decode(errors="replace")).strip("\n")
    return load(id).item_id if id else ground["reference"], words


def meaning(entry: Obj, load: Load) -> Hashable:
    """Equal for two revisions of an entry that differ only in where they are anchored."""
    if not entry.live:
        return None
    return entry.folder, entry.name, frozenset(quoted(g, load) for g in entry.body["grounds"])
