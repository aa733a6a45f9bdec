"""The `circle settings` commands."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import click

from circle_tui.cli.common import check_text, emit, home_options, home_path, json_option
from circle_tui.cli.tables import emit_table
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import settings as stored


class Name(click.Choice):  # type: ignore[type-arg]
    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "NAME"


name_argument = click.argument("name", type=Name(stored.Settings._fields))


@click.group()
def settings() -> None:
    """Read and change settings.toml."""


@settings.command("list")
@json_option
@home_options
def list_() -> None:
    """List every setting with its value."""
    values = {name: _value(name) for name in stored.Settings._fields}
    text = "\n".join(f"{name} = {_toml(value)}" for name, value in values.items())
    rows = (
        [name, _toml(value), " | ".join(map(_shown, stored.choices(name)))]
        for name, value in values.items()
    )
    emit_table(values, text, [_("Name"), _("Value"), _("Choices")], rows)


@settings.command()
@name_argument
@json_option
@home_options
def get(name: str) -> None:
    """Print one setting's value."""
    emit(_value(name), _shown(_value(name)))


@settings.command("set")
@name_argument
@click.argument("value")
@json_option
@home_options
def set_(name: str, value: str) -> None:
    """Change one setting. A text needs no quotes; anything else is written as in TOML."""
    import tomllib

    check_text({"value": value})
    typed: Any = value
    if not isinstance(getattr(stored.DEFAULTS, name), str):
        with suppress(ValueError, RecursionError):  # the setting says what it takes
            typed = tomllib.loads(f"value = {value}")["value"]
    _change(name, typed)


@settings.command()
@name_argument
@json_option
@home_options
def unset(name: str) -> None:
    """Put one setting back to its default."""
    _change(name, None)


@settings.command()
@json_option
@home_options
def path() -> None:
    """Print where the settings file is."""
    file = str(home_path() / stored.FILE)
    emit(file, file)


def _change(name: str, value: Any) -> None:
    if name in ("learning_agent", "checking_agent") and value:
        message = _("Learning sends your sessions to an agent, so it asks first.")
        raise CircleError("bad_setting", message, _("Use `circle learning on`."))
    home_path().mkdir(mode=0o700, parents=True, exist_ok=True)
    stored.change(home_path(), name, value)
    emit({name: _value(name)}, f"{name} = {_toml(_value(name))}")


def _value(name: str) -> Any:
    value = getattr(stored.load(home_path()), name)
    return dict(value) if isinstance(value, Mapping) else value


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else _toml(value)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
