"""Interface text. Everything a person reads passes through `_` or `ngettext`."""

import gettext
from pathlib import Path

_catalog = gettext.translation("circle", Path(__file__).with_name("locale"), fallback=True)

_ = _catalog.gettext
ngettext = _catalog.ngettext
