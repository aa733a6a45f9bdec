"""The media types of the files that every session reads, remembered by digest.

Loading the detector would be a third of a session's start. They are kept in a file beside the
store, so that the start never waits for a writer.
"""

import json
from contextlib import suppress
from pathlib import Path

from circle_tui.checks import text
from circle_tui.format.canonical import sha256
from circle_tui.services import files

FILE = "charsets.json"
MOST = 200


def sniff(home: Path, name: str, content: bytes) -> str | None:
    """What `text.sniff` says of it."""
    known, key = _known(home), f"{sha256(content)} {name}"
    if key not in known:
        if not (media_type := text.sniff(name, content)):
            return None
        known[key] = media_type
        with suppress(OSError):
            files.replace(home / FILE, json.dumps([*known.items()][-MOST:]).encode(), 0o600)
    return known[key]


def _known(home: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):
        return {key: str(type) for key, type in json.loads((home / FILE).read_bytes())}
    return {}
