"""An address names an item at one version, for ever. Every service takes one as a REF."""

import re

from circle_tui.search.spans import Span
from circle_tui.store.items import Item, address_of
from circle_tui.store.items import is_address as is_address

# What is on the Hub, and not in this home: a team entry, a memory, or any of v1's references.
HUB_ADDRESS = re.compile(
    "hub:(?:(?P<entry>[0-9a-f]{64})|memory:(?P<memory>[0-9a-f]{64})|(?P<reference>(?:src|tree|rec):.+))"
)


def address(item: Item, span: Span | None = None) -> str:
    """With `span`, of that passage only."""
    return address_of(item.revision) + (f"#{span}" if span else "")
