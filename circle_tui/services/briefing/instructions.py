"""A project's instruction files, and which of their text an agent has already."""

import os
import re
from contextlib import suppress
from pathlib import Path

from circle_tui.checks.text import sniff as detected
from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.format.kinds import MIB
from circle_tui.i18n import _
from circle_tui.services import files
from circle_tui.services.briefing.known_agents import Agent
from circle_tui.services.files import Sniff, TextFile

NAMES = ("AGENTS.md", "CLAUDE.md", "MEMORY.md")
MAX_BYTES = 24_000
MAX_FILE_BYTES = MIB

_CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<!\S)@(\S+\.md)\b")


def read(root: Path, name: str, sniff: Sniff = detected) -> TextFile:
    """A repository can hold a link to anywhere, and what lies outside it is not its to show."""
    path = root / name
    if not Path(os.path.realpath(path)).is_relative_to(root):
        message = _("{path} is a link that leaves the project.").format(path=path)
        raise CircleError("outside_project", message, _("Put a copy of the file in its place."))
    return files.read(path, MAX_FILE_BYTES, sniff)


def plain(text: str) -> str:
    """As a memory would hold it, so that the two compare."""
    return normal_text(text).rstrip().lstrip("\n")


def loaded_by(agent: Agent, root: Path | None, sniff: Sniff) -> list[tuple[str, str]]:
    """The name and text of each file that `agent` reads for itself."""
    paths = agent.instructions(root)
    loaded = []
    for path in paths:
        with suppress(CircleError):
            text = files.read(path, MAX_FILE_BYTES, sniff).text
            loaded.append((path.name, plain(text)))
            for name in _IMPORT.findall(_CODE.sub("", text)) if agent.imports else ():
                if name.removeprefix("./") in NAMES and path.parent / name not in paths:
                    paths.append(path.parent / name)
    return loaded


def unsaid(name: str, text: str, said: list[tuple[str, str]]) -> str:
    """What `text` adds to the named texts that the agent has already.

    A memory imported from a file has that file's name. The two drift apart as either is edited,
    and while most of their lines agree, only the others are new.
    """
    if any(other.split() == text.split() for _name, other in said):
        return ""
    for other in (other for other_name, other in said if other_name == name):
        from circle_tui.checks.diff import opcodes

        old, new = ([line for line in each.split("\n") if line.strip()] for each in (other, text))
        codes = opcodes(old, new)
        added = [line for tag, _i, _to, j, end in codes if tag != "equal" for line in new[j:end]]
        if 2 * (len(new) - len(added)) >= min(len(old), len(new)) > 0:
            text = "\n".join(added)
    return text
