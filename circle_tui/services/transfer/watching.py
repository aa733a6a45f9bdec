"""Which paths changed on disk, for as long as someone listens."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from watchfiles import Change, awatch
from watchfiles._rust_notify import WatchfilesRustInternalError

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.transfer.walking import Source, identity

PAUSE_MS = 250
RETRY_SECONDS = 1


async def changed_paths(tops: list[Source], home: Path) -> AsyncGenerator[set[str]]:
    """Whenever the watcher starts, the sources themselves count as changed, so no edit slips by.

    It starts again when a source is replaced or comes back, since it follows folders, not names.
    """
    # A file is watched through its folder, because editors save by replacing it.
    folders = {top.path if top.is_folder else str(Path(top.path).parent) for top in tops}
    while True:
        present, started, gave_up = _present(folders), False, False
        if not present:
            yield {top.path for top in tops}
            while not _present(folders):
                await asyncio.sleep(PAUSE_MS / 1000)
            continue
        watcher = awatch(
            *present,
            watch_filter=lambda _event, path: not Path(path).is_relative_to(home),
            recursive=any(top.is_folder for top in tops),
            step=100,
            rust_timeout=PAUSE_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            async with aclosing(watcher):
                async for events in watcher:
                    deleted = any((Change.deleted, folder) in events for folder in present)
                    if deleted or _present(folders) != present:
                        break
                    if not started:
                        started = True
                        yield {top.path for top in tops}
                    if events:
                        yield {path for _event, path in events}
        except* (WatchfilesRustInternalError, FileNotFoundError):
            # It gives up at a name that is not UTF-8, and at a folder that goes as it starts.
            gave_up = True
        except* OSError as failure:
            raise CircleError(
                "unwatchable",
                _("Cannot watch for changes: {cause}.").format(cause=failure.exceptions[0]),
                _("Watch a smaller folder, or import without watching."),
            ) from None
        if gave_up:
            yield {top.path for top in tops}
            await asyncio.sleep(RETRY_SECONDS)


def _present(folders: set[str]) -> dict[str, tuple[int, int]]:
    return {folder: identity(Path(folder).stat()) for folder in folders if Path(folder).is_dir()}
