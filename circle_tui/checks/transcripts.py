"""What the person and the agent said, from the session files of Claude Code and Codex.

Instructions, hook output, reasoning, tool calls and their results are not part of that.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _

# What the programs themselves put into a message of the user's.
_INJECTED = re.compile(
    r"<(system-reminder|environment_context|user_instructions|INSTRUCTIONS|skill|turn_aborted"
    r"|user_shell_command|subagent_notification|task-notification|hook_prompt|[a-z-]{1,40}-hook"
    r"|(?:local-)?command-(?!args)[a-z]+|bash-[a-z]+|ide_[a-z_]+)\b[^<>]*>.*?(?:</\1>|\Z)"
    r"|\A# AGENTS\.md instructions[^\n]*|\A\[Request interrupted by user[^\n]*|</?command-args>",
    re.DOTALL,
)
_NOT_SAID = (
    "isMeta",
    "isSidechain",
    "isCompactSummary",
    "isApiErrorMessage",
    "isVisibleInTranscriptOnly",
)


class Said(NamedTuple):
    """`n` rises through a session. In a file, it is the line's number."""

    n: int
    speaker: str
    text: str


class Transcript(NamedTuple):
    """`id` is the program's own for the session. `damaged` has the lines that were passed over."""

    program: str
    id: str
    folder: str
    said: list[Said]
    damaged: list[int]


def read(lines: Iterable[bytes]) -> Transcript:
    found = Transcript("", "", "", [], [])
    for n, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if record["type"] == "session_meta" and not found.id:
                found = _known(found, "Codex", record["payload"]["id"], record["payload"])
            elif record["type"] == "response_item":
                found.said.extend(_codex(n, record["payload"]))
            elif record["type"] in ("user", "assistant"):
                found = _known(found, "Claude Code", record["sessionId"], record)
                found.said.extend(_claude(n, record))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            found.damaged.append(n)
    if not found.id:
        raise CircleError(
            "not_a_transcript",
            _("That is no session file as Claude Code or Codex writes it: JSON lines, in UTF-8."),
            _("They are under ~/.claude/projects and ~/.codex/sessions."),
        )
    return found


def _known(found: Transcript, program: str, id: object, record: dict[str, Any]) -> Transcript:
    folder = found.folder or str(record.get("cwd") or "")
    return found._replace(program=program, id=str(id), folder=folder)


def _claude(n: int, record: dict[str, Any]) -> Iterator[Said]:
    if not any(map(record.get, _NOT_SAID)):
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        yield from _said(n, record["type"], [b["text"] for b in blocks if b["type"] == "text"])


def _codex(n: int, item: dict[str, Any]) -> Iterator[Said]:
    if item["type"] == "message" and item["role"] in ("user", "assistant"):
        blocks = item["content"]
        about = item.get("internal_chat_message_metadata_passthrough") or {}
        if item["role"] == "user" and (kinds := about.get("content_item_kinds")):
            blocks = [b for b, kind in zip(blocks, kinds, strict=False) if kind.startswith("user.")]
        yield from _said(n, item["role"], [b["text"] for b in blocks if "text" in b])


def _said(n: int, role: str, texts: list[str]) -> Iterator[Said]:
    if role == "user":
        texts = [_INJECTED.sub("", text) for text in texts]
    if text := "\n\n".join(filter(None, (text.strip() for text in texts))):
        yield Said(n, "user" if role == "user" else "agent", text)
