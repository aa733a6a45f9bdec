"""Interface text. Everything a person reads passes through `_` or `ngettext`.

It is English until `speak` is called. Many modules translate as they are imported, so that call
comes before them.
"""

import gettext
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

CHINESE = Path(__file__).with_name("locale") / "zh_Hans" / "LC_MESSAGES" / "circle.mo"

_ENGLISH = _catalog = gettext.NullTranslations()
_in_english = ContextVar("in_english", default=False)


def speak(language: str) -> None:
    """`en` or `zh`."""
    global _catalog
    if language == "zh":
        with CHINESE.open("rb") as file:
            _catalog = gettext.GNUTranslations(file)
    else:
        _catalog = _ENGLISH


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


@contextmanager
def english() -> Iterator[None]:
    """For text that is stored or goes to a model. It can decorate a function, if not async."""
    before = _in_english.set(True)
    try:
        yield
    finally:
        _in_english.reset(before)


def _(message: str) -> str:
    # The empty text names the catalog's header.
    return message if _in_english.get() or not message else _catalog.gettext(message)


def ngettext(one: str, several: str, n: int) -> str:
    return (_ENGLISH if _in_english.get() else _catalog).ngettext(one, several, n)
