"""An address names an item at one version, for ever. Every service takes one as a REF."""

from circle_tui.store.items import Item, address_of
from circle_tui.store.items import is_address as is_address


def address(item: Item) -> str:
    return address_of(item.revision)
