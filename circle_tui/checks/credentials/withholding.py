"""Text that is to be passed on, less whatever holds a credential."""

import re

from circle_tui.checks.credentials import scan_text
from circle_tui.i18n import _

# An armoured key can hold blank lines, and only its first line shows what it is.
_ARMOURED = re.compile(r"(?s)-{4,} ?BEGIN .*?(?:-{4,} ?END [^\n]*|\Z)")


def withheld(text: str) -> str:
    """Whole paragraphs go, since a value may be on the line after its name, or go on there."""
    if not scan_text(text):
        return text
    gone = _("(left out: it holds a credential)")

    def unless_clean(part: str) -> str:
        return gone if scan_text(part) else part

    text = _ARMOURED.sub(lambda key: unless_clean(key[0]), text.replace("\r\n", "\n"))
    return unless_clean("\n\n".join(map(unless_clean, text.split("\n\n"))))
