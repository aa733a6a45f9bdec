"""What every command shares: its home, its output, and asking the person."""

import json
import re
import sys
from collections.abc import Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import click

from circle_tui.checks.text import printable
from circle_tui.cli import guard
from circle_tui.errors import CircleError
from circle_tui.i18n import _

if TYPE_CHECKING:
    from circle_tui.services.home import Home

P = ParamSpec("P")
_EXPECTED = (CircleError, click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError)


class NamedPath(click.Path):
    """An empty path, as an unset shell variable leaves, must not mean the current folder."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail(_("the path is empty"), param, ctx)
        return super().convert(value, param, ctx)


class ProfileName(click.ParamType):  # type: ignore[type-arg]
    """Lower case only, so that a name means one folder on every file system."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not re.fullmatch(r"\w[\w-]{0,63}", value) or value != value.lower():
            self.fail(_("use up to 64 lower-case letters, digits, - and _"), param, ctx)
        return value


FOLDER = NamedPath(file_okay=False, path_type=Path)
PROFILE = ProfileName()


def _remember(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    if value:
        ctx.meta[str(option.name)] = value


def _given(option: str) -> Any:
    return click.get_current_context().meta.get(option)


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_remember, help="Print one JSON value."
)
yes_option = click.option(
    "--yes", "-y", is_flag=True, expose_value=False, callback=_remember, help="Do not ask."
)


def home_options(command: Callable[P, None]) -> Callable[P, None]:
    """`--home` and `--profile` may also follow the command's name."""
    for name, type in [("--home", FOLDER), ("--profile", PROFILE)]:
        click.option(name, type=type, expose_value=False, callback=_remember, hidden=True)(command)
    return command


def wants_json() -> bool:
    return bool(_given("json"))


def named_home() -> Path:
    from circle_tui.services.home import locate

    # A home typed in full is meant as it stands: an agent set up with one may inherit any variable.
    inherited = None if _given("home") else _given("inherited_profile")
    return locate(_given("home") or _given("inherited_home"), _given("profile") or inherited)


def home_path() -> Path:
    home = named_home()
    guard.admit_home(home)
    return home


def in_home(
    command: "Callable[Concatenate[Home, P], Coroutine[Any, Any, None]]",
) -> Callable[P, None]:
    """Run an async command on the open home, with `--json`."""

    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        import asyncio

        from circle_tui.services.home import open_home

        check_text(kwargs)

        async def in_open_home() -> None:
            async with open_home(home_path()) as home:
                try:
                    await command(home, *args, **kwargs)
                except _EXPECTED:
                    raise
                except Exception as error:
                    from circle_tui.services import failures

                    failures.record(home.path, "commands", error)
                    raise

        asyncio.run(in_open_home())

    return json_option(home_options(run))


def check_text(arguments: dict[str, Any]) -> None:
    """Paths and open files are no text, and may be named by any bytes."""
    try:
        json.dumps(arguments, ensure_ascii=False, default=lambda _other: None).encode()
    except UnicodeEncodeError:
        raise CircleError(
            "not_utf8", _("An argument is not valid UTF-8."), _("Set the terminal to UTF-8.")
        ) from None


def emit(value: Any, text: str) -> None:
    """The command's result: `value` under `--json`, otherwise `text`."""
    if wants_json():
        # A file name that is not valid text holds surrogates, which become JSON escapes here.
        # JSON lets the C1 controls stand, and a terminal acts on them.
        data = json.dumps(value, ensure_ascii=False)
        data = re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", data)
        click.echo(data.encode(errors="backslashreplace"))
    elif text:
        click.echo(printable(text))


def tell(text: str) -> None:
    """Progress and warnings, which stay out of the result."""
    click.echo(printable(text), err=True)


def report(error: CircleError) -> None:
    if wants_json():
        emit({"error": {"code": error.code, "message": error.message, "next": error.next}}, "")
    else:
        tell(f"{error.message}\n{error.next}".rstrip())


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> bool:
    """The person's answer; no, when there is nobody to ask."""
    try:
        return at_terminal() and click.confirm(printable(question), err=True)
    except click.Abort:
        return False


def confirm(what: str, question: str) -> None:
    """Show what will happen and go on only with a yes."""
    if _given("yes"):
        return
    tell(what)
    if not at_terminal():
        raise CircleError(
            "needs_confirmation",
            _("Nothing was done: this needs your yes, and there is no terminal to ask on."),
            _("Run it again with --yes."),
        )
    if not ask(question):
        raise CircleError("declined", _("Nothing was done."))
