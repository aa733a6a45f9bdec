"""The home's one settings file. A mistake in it costs only the setting that it is in."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from circle_tui.errors import CircleError
from circle_tui.i18n import _

FILE = "settings.toml"
MAX_BYTES = 100_000


class Settings(NamedTuple):
    """A field is a choice, a text, a whole number in a range, or a table of texts."""

    theme: Literal["dark", "light"] = "dark"
    language: Literal["auto", "en", "zh"] = "auto"
    catalog_tokens: Annotated[int, range(20_001)] = 800
    # A name on the model hub, or a folder. Empty turns that step off.
    embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    # The agent that recaps, dreams and drafts. Empty: learning is off.
    learning_agent: str = ""
    checking_agent: str = ""
    # By the id of an action in the app.
    keys: Mapping[str, str] = {}


DEFAULTS = Settings()


def load(home: Path) -> Settings:
    return read(home)[0]


def read(home: Path) -> tuple[Settings, list[CircleError]]:
    """The settings, with the default in place of each mistake, and the mistakes."""
    try:
        text, found = _parsed(home / FILE)
    except CircleError as error:
        return DEFAULTS, [error]
    good, mistakes = {}, []
    for name, value in found.items():
        if wrong := _wrong(name, value):
            mistakes.append(_mistake(home / FILE, _line_of(name, text), wrong))
        else:
            good[name] = value
    return Settings(**good), mistakes


def change(home: Path, field: str | tuple[str, str], value: Any) -> None:
    """Set a field or a member of one; None is its default. The rest of the file stays as it is."""
    import tomlkit

    from circle_tui.services import files

    name, member = (field, None) if isinstance(field, str) else field
    whole = {member: value} if member else value
    if value is not None and (wrong := _wrong(name, whole) or _secret(name, whole)):
        raise CircleError("bad_setting", wrong, _("Nothing was changed."))
    document = tomlkit.parse(_parsed(home / FILE)[0])
    if member and not isinstance(document.get(name), Mapping):
        document[name] = {}
    table: Any = document[name] if member else document
    if value is None:
        table.pop(member or name, None)
    else:
        table[member or name] = value
    files.apply([files.read(home / FILE).edited(document.as_string())], new_mode=0o600)


def mistake_in(home: Path, name: str, cause: str) -> CircleError:
    """For what only the reader of a setting can judge."""
    return _mistake(home / FILE, _line_of(name, _parsed(home / FILE)[0]), cause)


def choices(name: str) -> tuple[Any, ...]:
    """Every value that a field may take; none if it is open."""
    kind = Settings.__annotations__[name]
    return get_args(kind) if _origin(kind) is Literal else ()


def _origin(kind: Any) -> object:
    """mypy takes the origin of `Any` for a ParamSpec."""
    return get_origin(kind)


def _parsed(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return "", {}
    except OSError as error:
        raise _mistake(path, None, f"{error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise _mistake(path, None, _("It is larger than {n:,} bytes.").format(n=MAX_BYTES))
    import tomllib

    try:
        text = content.decode("utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeDecodeError:
        raise _mistake(path, None, _("It is not saved as UTF-8.")) from None
    except (ValueError, RecursionError) as error:  # also a number of thousands of digits
        raise _mistake(path, None, f"{error}.") from None


def _wrong(name: str, value: Any) -> str | None:
    """Never repeats the value, which may be a secret pasted in the wrong place."""
    if name not in Settings._fields:
        from difflib import get_close_matches

        unknown = _("There is no setting `{name}`.").format(name=name[:40])
        near = get_close_matches(name.lower(), Settings._fields, 1)
        return f"{unknown} " + _("Did you mean `{name}`?").format(name=near[0]) if near else unknown
    kind = Settings.__annotations__[name]
    if kind is str:
        fits, wanted = isinstance(value, str), _("a text in quotes")
    elif _origin(kind) is Literal:
        fits, wanted = value in get_args(kind), " | ".join(f'"{c}"' for c in get_args(kind))
    elif _origin(kind) is Annotated:
        allowed = get_args(kind)[1]
        fits = type(value) is int and value in allowed
        wanted = _("a whole number from {0:,} to {1:,}").format(allowed[0], allowed[-1])
    else:
        fits = isinstance(value, Mapping) and all(isinstance(v, str) for v in value.values())
        wanted = _("a table of texts")
    return None if fits else _("`{name}` must be {wanted}.").format(name=name, wanted=wanted)


def _secret(name: str, value: Any) -> str | None:
    from circle_tui.checks import credentials

    texts = value.values() if isinstance(value, Mapping) else [value]
    if any(isinstance(text, str) and credentials.scan_text(text) for text in texts):
        return _("`{name}` looks like a credential, and no setting takes one.").format(name=name)
    return None


def _line_of(name: str, text: str) -> int | None:
    found = re.search(rf"""^[ \t\[]*["']?{re.escape(name)}["']?[ \t]*[=.\]]""", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _mistake(path: Path, line: int | None, cause: str) -> CircleError:
    place = _("{file}, line {n}").format(file=path, n=line) if line else path
    return CircleError(
        "bad_setting", f"{place}: {cause}", _("The default holds until you mend it.")
    )
