"""The command line. A command's module is imported only when that command runs."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from circle_tui.cli import guard, start
from circle_tui.cli.common import FOLDER, PROFILE, report
from circle_tui.errors import CircleError
from circle_tui.i18n import _

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMMANDS = {
    "demo": "app:demo",
    "import": "files:import_",
    "export": "files:export",
    "ls": "browse:ls",
    "search": "browse:search",
    "embed": "embed:embed",
    "show": "browse:show",
    "history": "browse:history",
    "add": "write:add",
    "new": "write:new",
    "mkdir": "write:mkdir",
    "edit": "write:edit",
    "mark": "write:mark",
    "mv": "write:mv",
    "rm": "write:rm",
    "restore": "write:restore",
    "undo": "write:undo",
    "memory": "memory:memory",
    "pack": "pack:pack",
    "context": "context:context",
    "catalog": "recall:catalog",
    "handoff": "recall:handoff",
    "group": "groups:group",
    "job": "jobs:job",
    "recap": "learning:recap",
    "dream": "learning:dream",
    "learning": "learning:learning",
    "setup": "setup:setup",
    "review": "review:review",
    "mcp": "mcp:mcp",
    "agent": "agents:agent",
    "ask": "ask:ask",
    "session": "sessions:session",
    "connect": "connect:connect",
    "login": "connect:login",
    "disconnect": "connect:disconnect",
    "sync": "sync:sync",
    "status": "sync:status",
    "conflicts": "conflicts:conflicts",
    "resolve": "conflicts:resolve",
    "share": "team:share",
    "team": "team:team_",
    "inbox": "team:inbox_",
    "lint": "lint:lint_",
    "fix": "lint:fix",
    "outcome": "lint:outcome",
    "promote": "lint:promote",
    "doctor": "doctor:doctor",
    "backup": "data:backup",
    "erase": "data:erase",
    "settings": "settings:settings",
    "completion": "completion:completion",
    "hub": "hub:hub",
}


def _help(ctx: click.Context) -> str:
    from circle_tui.cli.help import page

    return page(ctx)


def _equip(command: click.Command) -> click.Command:
    """Give it and all below it Circle's help page and, when a shell asks, its completions."""
    command.get_help = _help  # type: ignore[method-assign]
    if "_CIRCLE_COMPLETE" in os.environ:
        from circle_tui.cli.completion import attach

        attach(command)
    for below in getattr(command, "commands", {}).values():
        _equip(below)
    return command


class Circle(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Looking for cycles would take a fifth of the app's time, and a tenth of a search's.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # httpx would spend 40 ms loading its own command line, which it can do without.
        sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
        start.prepare(ctx, args)
        return super().parse_args(ctx, args)

    def get_help(self, ctx: click.Context) -> str:
        return _help(ctx)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name) for name in COMMANDS if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name].split(":")
        return _equip(getattr(import_module(f"{__name__}.{module}"), name))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            name, command, rest = super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            raise click.NoSuchCommand(error.command_name, None, COMMANDS, ctx) from None
        if not ctx.resilient_parsing:
            guard.admit([name or ""], command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        wants_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if wants_json:
                ctx.meta["json"] = True  # parsing may have stopped before it got there
                report(CircleError("usage", error.format_message(), _("See --help.")))
            raise
        except CircleError as error:
            if error.code == "needs_person" and wants_json:
                ctx.meta["json"] = True  # it is refused before its options are read
            report(error)
        except KeyboardInterrupt:
            report(CircleError("cancelled", _("Cancelled."), _("What was finished is kept.")))
        ctx.exit(1)


@click.group("circle", cls=Circle, invoke_without_command=True)
@click.option(
    "--home",
    type=FOLDER,
    envvar="CIRCLE_HOME",
    show_envvar=True,
    help="The data folder.",
)
@click.option(
    "--profile",
    type=PROFILE,
    envvar="CIRCLE_PROFILE",
    show_envvar=True,
    help="A separate home with a Hub of its own, kept inside the data folder.",
)
@click.version_option(package_name="circle-tui")
@click.pass_context
def main(ctx: click.Context, home: Path | None, profile: str | None) -> None:
    """Knowledge and memory for your coding agents. With no command, opens the app."""
    for name, value in [("home", home), ("profile", profile)]:
        inherited = ctx.get_parameter_source(name) is ParameterSource.ENVIRONMENT
        ctx.meta[f"inherited_{name}" if inherited else name] = value
    if ctx.invoked_subcommand is None:
        guard.admit([], None, [])
        from circle_tui.cli.app import open_app

        open_app()
