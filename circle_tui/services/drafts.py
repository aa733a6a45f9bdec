"""Typing that is not saved yet: one owner-only file each, which never syncs.

They are files rather than rows so that removing one leaves no copy in the store's log.
"""

import asyncio
import json
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from circle_tui.checks import merge
from circle_tui.checks.credentials import scan_text
from circle_tui.checks.credentials.masking import masked
from circle_tui.format.canonical import sha256
from circle_tui.i18n import _
from circle_tui.services import files, locks

PAUSE_SECONDS = 0.3
_ERASED_AT = "erased-at"


class Draft(NamedTuple):
    """`about` is the same whenever the same thing is opened, which the command `reopen` does.

    `typed` has each field's text, and `first` what each held before the typing. `typist`
    names the lock that the app it was typed in holds for as long as it runs.
    """

    id: str
    at: float
    about: str
    heading: str
    reopen: str
    typed: list[str]
    first: list[str]
    typist: str = ""

    def over(self, now: list[str]) -> list[str]:
        """The typing, merged with whatever the fields have come to hold since."""
        return [_merged(*each) for each in zip(self.first, self.typed, now, strict=True)]


class Drafts:
    """Takes every keystroke's state at once, and writes the latest now and then."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "drafts"
        self._due: dict[str, Draft | None] = {}
        self._incomplete: dict[str, Draft] = {}  # as typed, where the file has less
        self._since: dict[str, float] = {}
        self._writing = asyncio.Lock()
        self._home, self._typist, self._holding = home, "", ExitStack()

    def put(self, draft: Draft, since: float | None = None) -> None:
        """`since` is when its fields were filled, if that was before now."""
        if draft.typed == draft.first:
            self.drop(draft.id)
        else:
            self._since.setdefault(draft.id, since or time.time())
            self._due[draft.id] = draft

    def drop(self, id: str) -> None:
        self._since.pop(id, None)
        self._due[id] = None

    async def run(self) -> None:
        with self._holding:
            while True:
                await asyncio.sleep(PAUSE_SECONDS)
                await self.flush()

    async def flush(self) -> bool:
        """Whether all the typing is kept: none held a credential or predates an erasure, and the
        disk took it."""
        async with self._writing:
            due, self._due = self._due, {}
            if due:
                await asyncio.to_thread(self._write, due)
        return not self._incomplete

    async def kept(self) -> list[Draft]:
        """The latest first, without those of another app that is still running."""
        await self.flush()
        return await asyncio.to_thread(self._read)

    async def text(self, id: str) -> str:
        """All that is typed in a draft of one field, if there is such a draft."""
        kept = {draft.id: draft for draft in await self.kept()} | self._incomplete
        return "".join(kept[id].typed) if id in kept else ""

    def _write(self, due: dict[str, Draft | None]) -> None:
        for id, draft in due.items():
            self._incomplete.pop(id, None)
            try:
                if draft is None:
                    (self._folder / f"{id}.json").unlink(missing_ok=True)
                    continue
                if self._since.get(id, 0) <= _erased_at(self._home):
                    self._incomplete[id] = draft
                    continue
                if (clean := _without_credentials(draft)).typed != draft.typed:
                    self._incomplete[id] = draft
                self._folder.mkdir(0o700, exist_ok=True)
                clean = clean._replace(typist=self._signed())
                files.replace(self._folder / f"{id}.json", json.dumps(clean).encode(), 0o600)
            except OSError:
                if draft:
                    self._incomplete[id] = draft

    def _signed(self) -> str:
        if not self._typist:
            name = f"typist-{secrets.token_hex(8)}"
            self._holding.enter_context(self._lock(name))
            self._typist = name
        return self._typist

    @contextmanager
    def _lock(self, typist: str) -> Iterator[bool]:
        with ExitStack() as after, locks.try_hold(self._home, typist) as free:
            if free:  # no app takes that name again
                after.callback((self._home / "locks" / typist).unlink, missing_ok=True)
            yield free

    def _in_use_elsewhere(self, draft: Draft) -> bool:
        if draft.typist == self._typist or not re.fullmatch(r"typist-\w+", draft.typist):
            return False
        with self._lock(draft.typist) as free:
            return not free

    def _read(self) -> list[Draft]:
        found = []
        for path in self._folder.glob("*.json"):
            from pydantic import TypeAdapter  # most starts find none, and need not load it

            with suppress(OSError, ValueError):
                draft = TypeAdapter(Draft).validate_python(json.loads(path.read_bytes()))
                if len(draft.typed) == len(draft.first) and not self._in_use_elsewhere(draft):
                    found.append(draft._replace(id=path.stem))
        return sorted(found, key=lambda draft: -draft.at)


def withhold_open(home: Path) -> None:
    """Fields that are open in any app may hold erased text, so their drafts stay in memory."""
    files.replace(home / _ERASED_AT, str(time.time()).encode(), 0o600)


def _erased_at(home: Path) -> float:
    with suppress(OSError, ValueError):
        return float((home / _ERASED_AT).read_bytes())
    return 0


def digest(text: str) -> str:
    """An `about` for what has no id."""
    return sha256(text.encode(errors="replace"))


def _without_credentials(draft: Draft) -> Draft:
    def clean(fields: list[str]) -> list[str]:
        kept = [masked(text) for text in fields]
        # A value may be in the field after its name.
        return [""] * len(kept) if len(kept) > 1 and scan_text("\n".join(kept)) else kept

    return draft._replace(
        heading=masked(draft.heading), typed=clean(draft.typed), first=clean(draft.first)
    )


def _merged(first: str, typed: str, now: str) -> str:
    if first in (typed, now):
        return now if first == typed else typed
    hunks = merge.hunks(first, [typed, now])
    clean = merge.merged(hunks)
    return (
        merge.with_markers(hunks, [_("your draft"), _("saved since")]) if clean is None else clean
    )
