"""The agent programs that Circle can start, and the environment that each one gets."""

import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from circle_tui.checks import credentials
from circle_tui.errors import CircleError
from circle_tui.i18n import _

# These mark a process as started by Circle for an agent, and name the session that it is in.
AGENT, SESSION = "CIRCLE_AGENT", "CIRCLE_SESSION"

_SYSTEM = (
    *("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LANGUAGE"),
    *("LC_*", "XDG_*_HOME", "XDG_*_DIRS", "XDG_RUNTIME_DIR"),
    "DBUS_SESSION_BUS_ADDRESS",  # the keyring, where agents keep their own sign-in
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("CURL_CA_BUNDLE", "NODE_USE_SYSTEM_CA", "CIRCLE_MEANING", "PYTHON_KEYRING_BACKEND"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
)
_SECRET_NAMES = ("*KEY*", "*TOKEN*", "*SECRET*", "*PASS*", "*CREDENTIAL*")
_SHORTEST_SECRET = 8
_ANTHROPIC, _OPENAI = ("ANTHROPIC_*",), ("OPENAI_*",)
_GOOGLE = ("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
_ANY_MODEL = (*_ANTHROPIC, *_OPENAI, *_GOOGLE, "OPENROUTER_API_KEY")


class Program(NamedTuple):
    """`variables` name what it gets of Circle's environment, and `fixed` is set on top."""

    name: str
    title: str
    command: Sequence[str]
    variables: Sequence[str] = ()
    fixed: Mapping[str, str] = {}


KNOWN = (
    Program("claude", "Claude Code", ["claude-agent-acp"], (*_ANTHROPIC, "CLAUDE_*")),
    Program("codex", "Codex", ["codex-acp"], (*_OPENAI, "CODEX_*")),
    Program(
        "copilot",
        "GitHub Copilot",
        ["copilot", "--acp"],
        ("COPILOT_*", "GH_TOKEN", "GH_HOST", "GITHUB_TOKEN"),
    ),
    Program("cursor", "Cursor", ["cursor-agent", "acp"], ("CURSOR_*",)),
    Program(
        "gemini",
        "Gemini CLI",
        ["gemini", "--acp"],
        (*_GOOGLE, "GOOGLE_CLOUD_*", "GOOGLE_GE*", "GOOGLE_APPLICATION_CREDENTIALS"),
    ),
    Program("goose", "Goose", ["goose", "acp"], (*_ANY_MODEL, "GOOSE_*")),
    Program("kimi", "Kimi CLI", ["kimi", "acp"], ("KIMI_*", "MOONSHOT_*")),
    Program(
        "opencode",
        "opencode",
        ["opencode", "acp"],
        (*_ANY_MODEL, "OPENCODE_*"),
        # Left alone it edits and runs commands without asking, so there would be nothing to refuse.
        {"OPENCODE_PERMISSION": '{"edit": "ask", "bash": "ask", "webfetch": "ask"}'},
    ),
)


def environment(program: Program) -> dict[str, str]:
    allowed = (*_SYSTEM, *program.variables)
    inherited = {name: value for name, value in os.environ.items() if _among(name, allowed)}
    return inherited | dict(program.fixed)


def secrets() -> set[str]:
    """The values in Circle's own environment that must not be shown, whoever repeats them."""
    return {
        value
        for name, value in os.environ.items()
        if len(value) >= _SHORTEST_SECRET and not value.startswith("/")
        if (_among(name, _SECRET_NAMES) and "KEYRING" not in name) or credentials.scan_text(value)
    }


def refuse_secrets(text: str) -> None:
    """For text that is stored as it is, so that it can be sent later."""
    if finding := credentials.scan_text(text):
        raise credentials.refusal(finding)
    if found := {value for value in secrets() if value in text}:
        name = next(name for name, value in os.environ.items() if value in found)
        message = _("Nothing was saved: it holds the value of {name}.").format(name=name)
        raise CircleError("credential", message, _("Name the variable instead."))


def _among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
