"""Import: files become notes with their exact bytes. Importing again adds only what changed.

The store remembers the revision last imported to each place. A changed file descends from that
revision, so it never overwrites an edit made in Circle meanwhile: the two become a conflict.
"""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path

from circle_tui.checks.credentials import redacted_path
from circle_tui.errors import CircleError
from circle_tui.format.kinds import MIB
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.transfer import intake, renames
from circle_tui.services.transfer.walking import Skipped as Skipped
from circle_tui.services.transfer.walking import Source, Walk, top

BATCH_FILES = 500
BATCH_BYTES = 4 * MIB

Progress = Callable[[int, int], None]


@dataclass
class Report:
    """`counts` has notes by outcome: added, updated, unchanged, and of the updated, conflicts."""

    folder: str = "/"
    counts: Counter[str] = field(default_factory=Counter)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[Skipped] = field(default_factory=list)

    def skip(self, path: str, reason: str) -> None:
        if (shown := redacted_path(path)) != path:
            reason = _("Its path holds a credential. Rename it.")
        self.skipped.append(Skipped(shown, reason))

    @property
    def summary(self) -> str:
        text = _("{added:,} added, {updated:,} updated, {unchanged:,} unchanged").format_map(
            self.counts
        )
        if self.skipped:
            text += _(", {skipped:,} skipped").format(skipped=len(self.skipped))
        if self.counts["conflicts"]:
            text += _("; {conflicts:,} now in conflict with Circle's copy").format_map(self.counts)
        return text


async def import_paths(
    home: Home,
    paths: Sequence[Path],
    *,
    into: str | None = None,
    exclude: Sequence[str] = (),
    progress: Progress = lambda done, total: None,
) -> Report:
    """Cancelling keeps the batches that were finished; importing again does the rest."""
    report, walks = Report(), []
    for path in paths:
        try:
            walks.append(Walk(top(path, into), exclude, home.path))
        except CircleError as error:
            if len(paths) == 1:
                raise
            report.skip(str(path), error.message)
    if not walks:
        raise CircleError("unreadable", report.skipped[0].reason, _("Check the paths."))
    first = walks[0].top
    report.folder = first.place if first.is_folder else first.place.rpartition("/")[0] or "/"
    await home.store.write(intake.forget_if_deleted, [walk.top for walk in walks])
    await _import(home, [(walk, walk.top) for walk in walks], report, progress)
    return report


async def watch(
    home: Home,
    paths: Sequence[Path],
    *,
    into: str | None = None,
    exclude: Sequence[str] = (),
    progress: Progress = lambda done, total: None,
) -> AsyncIterator[Report]:
    """Import, then follow edits and renames until cancelled. Yields a report for each round."""
    from circle_tui.services.transfer.watching import changed_paths

    walks = [Walk(top(path, into), exclude, home.path) for path in paths]
    async with aclosing(changed_paths([walk.top for walk in walks], home.path)) as rounds:
        await anext(rounds)
        report = await import_paths(home, paths, into=into, exclude=exclude, progress=progress)
        yield report
        async for changed in rounds:
            told, report = report.skipped, Report()
            touched = [
                (walk, source)
                for path in sorted(changed)
                for walk in walks
                if Path(path).is_relative_to(walk.top.path) and (source := walk.at(path))
            ]
            for walk, source in touched:
                if source == walk.top and not os.path.lexists(source.path):
                    report.skip(source.path, _("It is gone, and is followed again if it returns."))
            if touched:
                await _import(home, touched, report, progress)
            if report.counts["added"] or report.counts["updated"] or {*report.skipped} - {*told}:
                yield report


async def _import(
    home: Home, starts: list[tuple[Walk, Source]], report: Report, progress: Progress
) -> None:
    found = await asyncio.to_thread(_find, starts, report)
    tops = [start for _walk, start in starts]
    vanished = await home.store.read(intake.vanished, tops, found)
    if vanished and (votes := await home.store.read(renames.evidence, found, vanished)):
        moved = await home.store.write(renames.follow, votes)
        report.counts.update(updated=moved, unchanged=-moved)  # below, they count as unchanged
        vanished = await home.store.read(intake.vanished, tops, found)
    if vanished and (pairs := await home.store.read(renames.edited, found, vanished)):
        await home.store.write(renames.follow_edited, pairs)
    sources = list(found.values())
    for start in range(0, len(sources), BATCH_FILES):
        batch = sources[start : start + BATCH_FILES]
        known = await home.store.read(intake.last_imported, batch)
        reading = _read(batch, known, report)
        while files := await asyncio.to_thread(next, reading, None):
            for file, outcome in await home.store.write(intake.take, files, vanished):
                _count(report, file, outcome)
        progress(start + len(batch), len(sources))


def _find(starts: list[tuple[Walk, Source]], report: Report) -> dict[str, Source]:
    found: dict[str, Source] = {}
    for walk, start in starts:
        for source in walk.below(start) if os.path.lexists(start.path) else ():
            if isinstance(source, Skipped):
                report.skip(*source)
            elif (first := found.setdefault(source.place, source)) != source and not (
                first.is_folder and source.is_folder
            ):
                reason = _("{other} goes to the same path.").format(other=redacted_path(first.path))
                report.skip(source.path, reason)
    return found


def _read(
    batch: list[Source], known: dict[Source, str], report: Report
) -> Iterator[list[intake.File]]:
    """The batch's new and changed files, a few megabytes at a time."""
    files, size = [], 0
    for source in batch:
        file = intake.read(source, known.get(source))
        if isinstance(file, Skipped):
            report.skip(*file)
        elif file is None:
            report.counts["unchanged"] += not source.is_folder
        else:
            files.append(file)
            size += file.state.get("size", 0)
        if size > BATCH_BYTES:
            yield files
            files, size = [], 0
    if files:
        yield files


def _count(report: Report, file: intake.File, outcome: str | CircleError) -> None:
    if isinstance(outcome, CircleError):
        report.skip(file.source.path, str(outcome))
    elif not file.source.is_folder:
        report.counts.update(["updated", outcome] if outcome == "conflicts" else [outcome])
        if file.warning:
            report.warnings.append(Skipped(redacted_path(file.source.path), file.warning))
