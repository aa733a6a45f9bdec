"""What lint reports."""

from collections.abc import Callable
from typing import Any, NamedTuple

from circle_tui.format.canonical import sha256
from circle_tui.i18n import _
from circle_tui.store.changes import Change
from circle_tui.store.db import Db
from circle_tui.store.items import Item

MAX_OTHERS = 20
# In the order in which they are listed: first what misleads an agent, last what is only an idea.
KINDS = {
    "source_changed": _("Source changed"),
    "overdue": _("Overdue for review"),
    "broken_link": _("Broken links"),
    "duplicate": _("Duplicates"),
    "promotable": _("Ready to be a skill"),
    "missing_note": _("Often mentioned, with no note"),
    "unlinked": _("Related, with no link"),
    "orphan": _("Orphans"),
    "lesson": _("Lessons"),
}


class Fix(NamedTuple):
    """`label` says what it does. A promotion has no `plan`, since it is no ordinary change.

    `gist` tells it from other fixes for the same finding, in every language.
    """

    label: str
    plan: Callable[[Db], Change] | None
    gist: object = None


class Finding(NamedTuple):
    """`about` tells it from others of its kind on the same item. `others` are involved too."""

    kind: str
    item: Item
    message: str
    fix: Fix | None = None
    others: tuple[Item, ...] = ()
    about: str = ""

    @property
    def id(self) -> str:
        """The same for as long as the finding and its fix stand."""
        said = [self.kind, self.item.id, self.about, self.fix and [self.fix.gist]]
        return sha256(ascii(said).encode())[:8]

    @property
    def title(self) -> str:
        return KINDS[self.kind]

    @property
    def subject(self) -> str:
        """A missing note has no item of its own, and `item` is only the first that mentions it."""
        return self.about if self.kind == "missing_note" else self.item.label

    @property
    def short(self) -> str:
        if self.kind == "broken_link":
            return f"{self.item.name} → {self.about}"
        return self.about if self.kind == "missing_note" else self.item.name

    @property
    def involved(self) -> tuple[Item, ...]:
        return (self.item, *self.others) if self.kind == "missing_note" else ()

    def json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind,
            "item": self.item.json(),
            "message": self.message,
            "others": [other.json() for other in self.others[:MAX_OTHERS]],
            "fix": self.fix and self.fix.label,
        }
