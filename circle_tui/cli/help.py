"""`--help`. A command's docstring and its options' help are translated here, as they are shown."""

import re
import shutil
from collections.abc import Iterable, Iterator
from copy import copy
from unicodedata import east_asian_width

import click

from circle_tui.cli import examples
from circle_tui.i18n import _

# The top page says each in a few words, and so loads no command.
SECTIONS = {
    _("Find and read"): {
        "search": _("Search notes, entries and memories"),
        "ls show history": _("List, print, and see earlier revisions"),
        "embed": _("Prepare search by meaning"),
    },
    _("Write"): {
        "import export": _("Bring files in, or write them out"),
        "new add edit mark": _("Write notes and checked entries"),
        "mkdir mv rm restore undo": _("Arrange, delete and bring back"),
        "memory": _("Standing preferences for your agents"),
    },
    _("Work with agents"): {
        "setup mcp": _("Let an agent use Circle"),
        "context catalog handoff": _("See what an agent is given"),
        "review": _("Decide what agents propose"),
        "agent ask session": _("Talk to an agent"),
        "group job": _("Put several on one task"),
        "learning recap dream": _("Learn from past sessions"),
        "pack": _("Skills and checked workflows"),
    },
    _("Sync and share"): {
        "connect login disconnect": _("Sign in to a Hub, or leave it"),
        "sync status": _("Sync, and see how it stands"),
        "conflicts resolve": _("Settle what changed on both sides"),
        "share team inbox": _("Work as a team"),
        "hub": _("Run a Hub"),
    },
    _("Keep it in order"): {
        "lint fix doctor": _("Find and mend problems"),
        "backup erase": _("Back up and restore, or erase for good"),
        "outcome promote": _("Make skills of what worked"),
        "settings completion demo": _("Settings, Tab completion, and a tour"),
    },
}


def page(ctx: click.Context) -> str:
    command, name = ctx.command, " ".join(_names(ctx))
    usage = " ".join(filter(None, ["circle", name, *command.collect_usage_pieces(ctx)]))
    parts = [f"{_heading(_('Usage:'))} {usage}", _indented(_wrapped(_(about(command)), 2))]
    if not name:
        widest = max(len(names) + names.count(" ") for s in SECTIONS.values() for names in s)
        for title, rows in SECTIONS.items():
            listed = [(names.replace(" ", ", "), does) for names, does in rows.items()]
            parts.append(_section(title, listed, widest))
    elif isinstance(command, click.Group):
        listed = [(key, _(about(each))) for key, each in sorted(command.commands.items())]
        parts.append(_section(_("Commands"), listed))
    parts.append(_section(_("Options"), list(_options(ctx))))
    lines = []
    for words, does in examples.of(name):
        lines += [click.style(f"# {does}", dim=True)] * bool(does) + [f"circle {words}"]
    parts.append(f"{_heading(_('Examples'))}\n{_indented(lines)}")
    if isinstance(command, click.Group):
        more = _("`{command} COMMAND --help` has each one's options and examples.")
        parts.append(more.format(command=f"circle {name}".strip()))
    return "\n\n".join(parts)


def about(command: click.Command) -> str:
    return " ".join((command.help or "").split())


def _names(ctx: click.Context) -> list[str]:
    return [*_names(ctx.parent), ctx.info_name or ""] if ctx.parent else []


def _options(ctx: click.Context) -> Iterator[tuple[str, str]]:
    for option in map(copy, ctx.command.get_params(ctx)):
        if isinstance(option, click.Option):
            option.help = option.help and _(option.help)
            if record := option.get_help_record(ctx):
                yield record


def _heading(text: str) -> str:
    return click.style(text, bold=True)


def _indented(lines: Iterable[str]) -> str:
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _section(title: str, rows: list[tuple[str, str]], widest: int = 0) -> str:
    widest = widest or max((len(name) for name, _does in rows if len(name) <= 28), default=0)
    lines = []
    for name, does in rows:
        beside = [""] * (len(name) > widest) + _wrapped(does, widest + 4) or [""]
        lines.append(f"{click.style(name, fg='cyan')}{' ' * (widest - len(name))}  {beside[0]}")
        lines += [" " * (widest + 2) + line for line in beside[1:]]
    return f"{_heading(title)}\n{_indented(lines)}"


def _wrapped(text: str, indent: int) -> list[str]:
    """By cells: Click counts characters, and Chinese ones are two wide with no space between."""
    width = max(min(shutil.get_terminal_size().columns, 100) - indent - 1, 20)
    lines: list[str] = []
    for piece in re.findall(r" *(?:[!-~]+|\S)[，。；：、）]*", text):
        if lines and _cells(lines[-1] + piece) <= width:
            lines[-1] += piece
        else:
            lines.append(piece.lstrip())
    return lines


def _cells(text: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)
