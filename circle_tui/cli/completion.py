"""Tab completion. The shell asks `circle` itself, through Click's protocol."""

import asyncio
import sqlite3
from contextlib import suppress

import click
from click.shell_completion import CompletionItem, get_completion_class

from circle_tui.checks.text import printable
from circle_tui.cli.common import home_path
from circle_tui.errors import CircleError

VARIABLE = "_CIRCLE_COMPLETE"

# Click's own script leaves spaces unquoted, and ends the word after a folder.
_BASH = r"""_circle_completion() {
    local kind value
    COMPREPLY=()
    while IFS=, read -r kind value; do
        case $kind in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain)
                [[ $value == */ ]] && compopt -o nospace
                [[ $2 == "${COMP_WORDS[COMP_CWORD]}" ]] && printf -v value %q "$value"
                COMPREPLY+=("$value") ;;
        esac
    done < <(COMP_WORDS="${COMP_WORDS[*]}" COMP_CWORD=$COMP_CWORD \
        _CIRCLE_COMPLETE=bash_complete "$1" 2>/dev/null)
}
complete -F _circle_completion circle"""


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and item paths with Tab."""
    writer = get_completion_class(shell)
    assert writer
    root = ctx.find_root().command
    script = _BASH if shell == "bash" else writer(root, {}, "circle", VARIABLE).source()
    # As with bash, a folder's path goes on.
    click.echo(script.replace("compadd -U -V unsorted -a", _ZSH_ADD))


_ZSH_ADD = """local -a folders=(${(M)completions:#*/})
        completions=(${completions:#*/})
        compadd -U -V unsorted -S '' -a folders
        compadd -U -V unsorted -a"""


def attach(command: click.Command) -> None:
    """Have the parameters that name an item complete its path."""
    for param in command.params:
        plain = param.type is click.STRING
        if plain and (param.metavar == "REF" or param.name in ("ref", "folder", "dest", "path")):
            param.shell_complete = _paths  # type: ignore[method-assign]


def _paths(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    from circle_tui.services.home import open_home
    from circle_tui.services.knowledge import browse

    async def find() -> list[browse.Item]:
        with ctx.scope(cleanup=False):
            path = home_path()
        if not path.is_dir():
            return []  # Tab makes no home
        async with open_home(path) as home:
            return await browse.complete(home, incomplete or "/", 500)

    with suppress(CircleError, OSError, sqlite3.Error):  # a message would land in the typed line
        found = [item for item in asyncio.run(find()) if item.kind != "entry"]
        paths = [item.path + "/" * (item.kind == "folder") for item in found]
        return [CompletionItem(path) for path in paths if printable(path) == path]
    return []
