"""The coding agents that Circle knows: where each keeps its settings, and what it reads itself."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _


class Server(NamedTuple):
    """The file that lists MCP servers, under `section`, and an entry there for a command."""

    file: Path
    section: str
    entry: Callable[[list[str]], dict[str, Any]]


class Hook(NamedTuple):
    """A start-of-session hook. The agent takes at most `limit` UTF-16 units of text from it."""

    file: Path
    matcher: str
    options: Mapping[str, Any]
    limit: int | None = None


class Agent(NamedTuple):
    """`client` is what it calls itself over MCP, and `folder` holds its user-wide settings.

    It reads `user_file` in that folder, and the first of `project_files` that a project has.
    With `imports`, an `@name` in one of these brings that file in too.
    """

    name: str
    title: str
    client: str
    folder: Path
    server: Server
    hook: Hook | None
    user_file: str
    project_files: tuple[str, ...]
    imports: bool
    advice: str

    @property
    def skills(self) -> Path:
        """Codex takes the person's skills from a folder that is not its own."""
        return (Path.home() / ".agents" if self.name == "codex" else self.folder) / "skills"

    def instructions(self, root: Path | None) -> list[Path]:
        there = [
            root / name for name in self.project_files if root and os.path.lexists(root / name)
        ]
        return [self.folder / self.user_file, *there[:1]]


def known() -> list[Agent]:
    return [_claude(), _codex(), _gemini(), _opencode()]


def find(name: str) -> Agent | None:
    """By its name here, its title, or its name as an MCP client."""
    wanted = "-".join(name.lower().split())
    for agent in known():
        if wanted in (agent.name, agent.client, agent.title.lower().replace(" ", "-")):
            return agent
    return None


def require(name: str) -> Agent:
    if agent := find(name):
        return agent
    raise CircleError(
        "unknown_agent",
        _("Circle does not know how to set up “{name}”.").format(name=name),
        _("Name one of {names}. Any other MCP client can run `circle mcp`.").format(
            names=", ".join(agent.name for agent in known())
        ),
    )


def _claude() -> Agent:
    folder = _folder("CLAUDE_CONFIG_DIR", ".claude")
    servers = _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    return Agent(
        name="claude",
        title="Claude Code",
        client="claude-code",
        folder=folder,
        server=Server(servers, "mcpServers", lambda words: {"type": "stdio", **_split(words)}),
        # A resumed session still has its context.
        hook=Hook(folder / "settings.json", "startup|clear|compact", {}, limit=10_000),
        user_file="CLAUDE.md",
        project_files=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"),
        imports=True,
        advice=_("Start a new Claude Code session to use it."),
    )


def _codex() -> Agent:
    folder = _folder("CODEX_HOME", ".codex")
    return Agent(
        name="codex",
        title="Codex",
        client="codex-mcp-client",
        folder=folder,
        server=Server(folder / "config.toml", "mcp_servers", _split),
        # Zero lifts Codex's own limit; the context has its budget already.
        hook=Hook(folder / "hooks.json", "startup|clear|compact", {"additionalContextLimit": 0}),
        user_file="AGENTS.md",
        project_files=("AGENTS.override.md", "AGENTS.md"),
        imports=False,
        advice=_("Codex skips a new hook until you trust it: start Codex and open /hooks."),
    )


def _gemini() -> Agent:
    folder = _folder("GEMINI_CLI_HOME", "") / ".gemini"
    return Agent(
        name="gemini",
        title="Gemini CLI",
        client="gemini-cli-mcp-client",
        folder=folder,
        server=Server(folder / "settings.json", "mcpServers", _split),
        hook=Hook(folder / "settings.json", "*", {"name": "circle"}),
        user_file="GEMINI.md",
        project_files=("GEMINI.md",),
        imports=True,
        advice=_("Start a new Gemini CLI session, in a folder that it trusts, to use it."),
    )


def _opencode() -> Agent:
    folder = _folder("XDG_CONFIG_HOME", ".config") / "opencode"
    name = "opencode.jsonc" if os.path.lexists(folder / "opencode.jsonc") else "opencode.json"
    return Agent(
        name="opencode",
        title="opencode",
        client="opencode",
        folder=folder,
        server=Server(folder / name, "mcp", lambda words: {"type": "local", "command": words}),
        hook=None,
        user_file="AGENTS.md",
        project_files=("AGENTS.md", "CLAUDE.md"),
        imports=False,
        advice=_("opencode has no start-of-session hook: it gets memory through session_context."),
    )


def _folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / in_home).absolute()


def _split(words: list[str]) -> dict[str, Any]:
    return {"command": words[0], "args": words[1:]}
