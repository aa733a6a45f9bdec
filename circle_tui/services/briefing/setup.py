"""Registering Circle with a coding agent, and taking it out again."""

import json
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from circle_tui.checks import jsonc
from circle_tui.checks.diff import opcodes
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import files
from circle_tui.services.briefing import known_agents
from circle_tui.services.briefing.known_agents import Agent, Hook, Server
from circle_tui.services.files import FileEdit, TextFile
from circle_tui.services.home import Home

NAME = "circle"
HOOKS = ("hooks", "SessionStart")

# Circle's own commands, wherever it was installed when they were written.
_PROGRAM = r"""(?:(?:^|[\s/\\'"])circle(?:\.exe)?['"]?|-m circle_tui)(?: --home .*)?"""
_OWN_SERVER = re.compile(rf"{_PROGRAM} mcp(?: --home .*)?$", re.IGNORECASE)
_OWN_HOOK = re.compile(rf"{_PROGRAM} context .*--hook\b", re.IGNORECASE)
_VARIABLE = re.compile(r"\$[\w{]|\{(?:env|file):")


class Plan(NamedTuple):
    """`edits` is empty when the agent's settings already stand so."""

    agent: Agent
    edits: list[FileEdit]


def plan(home: Home, name: str, *, undo: bool = False) -> Plan:
    """Writes nothing. `undo` takes out Circle's entries and keeps all else, later changes too."""
    agent = known_agents.require(name)
    circle = None if undo else _command(home)
    steps: dict[Path, list[Callable[[str], str]]] = {}
    in_toml = agent.server.file.suffix == ".toml"
    steps[agent.server.file] = [
        partial(
            _toml_server if in_toml else _json_server, agent.server, circle and [*circle, "mcp"]
        )
    ]
    if agent.hook:
        line = circle and shlex.join([*circle, "context", "--agent", agent.name, "--hook"])
        steps.setdefault(agent.hook.file, []).append(partial(_hook, agent.hook, line or None))
    edits = [_edit(files.read(path), each) for path, each in steps.items()]
    return Plan(agent, [edit for edit in edits if edit.changes])


def apply(plan: Plan) -> None:
    files.apply(plan.edits, new_mode=0o600)  # the agent may later keep keys in these files


def _command(home: Home) -> list[str]:
    """It needs neither PATH nor the environment. `-P` keeps the project's own modules out."""
    script = shutil.which(NAME, path=sysconfig.get_path("scripts"))
    program = [script] if script else [sys.executable, "-P", "-m", "circle_tui"]
    words = [*program, "--home", str(home.path)]
    for word in filter(_VARIABLE.search, words):
        message = _("An agent would take part of {path} for a variable.").format(path=word)
        raise CircleError("bad_name", message, _("Use a folder without `$` or `{` in its path."))
    return words


def _edit(file: TextFile, steps: list[Callable[[str], str]]) -> FileEdit:
    start = file.text if file.text.strip() or file.path.suffix == ".toml" else "{}\n"
    text = start
    with _understood(file.path):
        for step in steps:
            text = step(text)
    if text == start:
        return FileEdit(file, file.text, file.content)
    only_ours = text.strip() in ("", "{}") and not file.path.is_symlink()
    return file.edited(None if only_ours else text)


def _json_server(server: Server, words: list[str] | None, text: str) -> str:
    route = (server.section, NAME)
    old = _at(jsonc.loads(text), route, dict)
    if words is None:
        return _without(text, route) if _is_own(old) else text
    return _with(text, route, _entry(server, words, old))


def _toml_server(server: Server, words: list[str] | None, text: str) -> str:
    # tomlkit ends the lines that it adds with LF alone.
    newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    document = tomlkit.parse(text.replace(newline, "\n"))
    old = _at(document.unwrap(), (server.section, NAME), dict)
    section: Any = document.get(server.section)
    if words is None:
        if not _is_own(old):
            return text
        return _toml_without(document, server.section).replace("\n", newline)
    entry = _entry(server, words, old)
    if old is not None:
        section[NAME].update({key: new for key, new in entry.items() if old.get(key) != new})
    elif isinstance(section, tomlkit.items.InlineTable):
        section[NAME] = entry
    else:
        # At the very end, where it can come between no comment and its table.
        table = "\n" * bool(text) + tomlkit.dumps({server.section: {NAME: entry}})
        tomlkit.parse(text + table)
        return text + table.replace("\n", newline)
    return tomlkit.dumps(document).replace("\n", newline)


def _toml_without(document: Any, section: str) -> str:
    """tomlkit counts the comments above a table as the end of the one before, so they are kept."""
    before = tomlkit.dumps(document).splitlines(keepends=True)
    del document[section][NAME]
    after = tomlkit.dumps(document).splitlines(keepends=True)
    lines: list[str] = []
    for tag, i, i_end, j, j_end in opcodes(before, after):
        if tag != "delete":
            lines += after[j:j_end]
            continue
        gone = before[i:i_end]
        last = max((n for n, line in enumerate(gone) if line.strip()[:1] not in "#"), default=-1)
        if lines and gone[0].startswith("[") and lines[-1] == "\n":
            lines.pop()  # the blank line that set it apart
        elif lines and gone[0].startswith("[") and i_end == len(before):
            lines[-1] = lines[-1].removesuffix("\n")
        lines += gone[last + 1 :]
    return "".join(lines)


def _entry(server: Server, words: list[str], old: dict[str, Any] | None) -> dict[str, Any]:
    if old is not None and not _is_own(old):
        raise CircleError(
            "exists",
            _("{path} has another server named “{name}”.").format(path=server.file, name=NAME),
            _("Rename that one, then run this again."),
        )
    return server.entry(words)


def _is_own(entry: dict[str, Any] | None) -> bool:
    parts = [entry.get("command", []), entry.get("args", [])] if entry else []
    words = [word for part in parts for word in (part if isinstance(part, list) else [part])]
    return bool(_OWN_SERVER.search(" ".join(map(str, words))))


def _hook(hook: Hook, line: str | None, text: str) -> str:
    groups = _at(jsonc.loads(text), HOOKS, list) or []
    own = [
        ((*HOOKS, g, "hooks", h), len(handlers))
        for g, group in enumerate(groups)
        for handlers in [_at(group, ("hooks",), list) or []]
        for h, handler in enumerate(handlers)
        if _OWN_HOOK.search(_at(handler, ("command",), str) or "")
    ]
    if line is None:
        if not own:
            return text
        route, neighbours = own[0]
        return _hook(hook, None, _without(text, route if neighbours > 1 else route[:-2]))
    if own:
        return _with(text, own[0][0], {"command": line})
    group = {
        "matcher": hook.matcher,
        "hooks": [{"type": "command", "command": line, **hook.options}],
    }
    if groups:
        return jsonc.put(text, (*HOOKS, len(groups)), group)
    return _with(text, HOOKS[:1], {HOOKS[1]: [group]})


def _with(text: str, route: jsonc.Route, members: dict[str, Any]) -> str:
    """The object at `route` gets `members`, and keeps the others that it has."""
    found = jsonc.loads(text)
    for depth, key in enumerate(route):
        if isinstance(found, dict) and found.get(key) is None:
            for inner in reversed(route[depth + 1 :]):
                members = {str(inner): members}
            return jsonc.put(text, route[: depth + 1], members)
        found = found[key]
    for name, value in members.items():
        if found.get(name) != value:
            text = jsonc.put(text, (*route, name), value)
    return text


def _without(text: str, route: jsonc.Route) -> str:
    """What held nothing else goes too."""
    text = jsonc.drop(text, route)
    return _without(text, route[:-1]) if route[1:] and jsonc.is_bare(text, route[:-1]) else text


class _Misshapen(Exception):
    pass


def _at(value: Any, route: tuple[str, ...], kind: type) -> Any:
    for key in route:
        if not isinstance(value, dict):
            raise _Misshapen(".".join(route))
        if (value := value.get(key)) is None:
            return None
    if not isinstance(value, kind):
        raise _Misshapen(".".join(route))
    return value


@contextmanager
def _understood(path: Path) -> Iterator[None]:
    try:
        yield
        return
    except (json.JSONDecodeError, TOMLKitError) as error:
        cause = str(error)
    except RecursionError:
        cause = _("it is nested too deeply")
    except _Misshapen as error:
        cause = _("`{setting}` does not have the shape that the agent expects").format(
            setting=error
        )
    raise CircleError(
        "bad_settings",
        _("Cannot read {path}: {cause}.").format(path=path, cause=cause.rstrip(".")),
        _("Nothing was changed. Mend the file, then run this again."),
    )
