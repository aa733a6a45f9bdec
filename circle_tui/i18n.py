"""Interface text. Everything a person reads passes through `_` or `ngettext`.

It is English until `speak` is called. Many modules translate as they are imported, so that call
comes before them.
"""

import gettext
import os
from pathlib import Path

CHINESE = Path(__file__).with_name("locale") / "zh_Hans" / "LC_MESSAGES" / "circle.mo"

_catalog = gettext.NullTranslations()


def speak(language: str) -> None:
    """`en` or `zh`."""
    global _catalog
    if language == "zh":
        with CHINESE.open("rb") as file:
            _catalog = gettext.GNUTranslations(file)
    else:
        _catalog = gettext.NullTranslations()


def of_locale() -> str:
    """The first language that the environment asks for and Circle has, in gettext's order."""
    names = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
    for locale in next(filter(None, map(os.environ.get, names)), "").split(":"):
        name = locale.partition(".")[0].partition("@")[0].replace("-", "_").lower()
        if name in ("zh", "zh_cn", "zh_sg") or name.startswith("zh_hans"):
            return "zh"
        if name.partition("_")[0] in ("en", "c", "posix"):
            break
    return "en"


def _(message: str) -> str:
    return _catalog.gettext(message) if message else ""  # "" names the catalog's header


def ngettext(one: str, several: str, n: int) -> str:
    return _catalog.ngettext(one, several, n)
