"""Stored codes as a person reads them."""

from circle_tui.i18n import _

ACTIONS = {
    "created": _("Created"),
    "edited": _("Edited"),
    "renamed": _("Renamed"),
    "moved": _("Moved"),
    "enabled": _("Enabled"),
    "disabled": _("Disabled"),
    "deleted": _("Deleted"),
    "restored": _("Restored"),
    "resolved": _("Settled"),
    "marked": _("Marked"),
    "anchored": _("Re-anchored"),
}


def word(code: str) -> str:
    """A layer, kind, state or the like. In English it is the code itself, as it is typed."""
    return _(code.replace("_", " "))
