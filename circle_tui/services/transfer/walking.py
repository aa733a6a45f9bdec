"""Finding the files to import, and where each one goes."""

import os
import stat
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from circle_tui.checks.credentials import redacted_path
from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text
from circle_tui.format.folders import join
from circle_tui.i18n import _
from circle_tui.services.paths import expanded
from circle_tui.store.items import segments

_NOTE_ENDINGS = (".md", ".markdown", ".txt", ".json")


class Source(NamedTuple):
    """A file or folder on disk, and its place: the path it is imported to."""

    path: str
    place: str
    is_folder: bool


class Skipped(NamedTuple):
    path: str
    reason: str


def top(path: Path, into: str | None) -> Source:
    """A path that the person named. A folder's contents go into `into`, and so does a file."""
    path = Path(os.path.abspath(expanded(path)))  # noqa: PTH100 (a link keeps its own name)
    if (shown := redacted_path(str(path))) != str(path):
        message = _("The path {path} holds a credential.").format(path=shown)
        raise CircleError("credential", message, _("Rename it."))
    try:
        is_folder = stat.S_ISDIR(path.stat().st_mode)
    except OSError as error:
        raise CircleError(
            "unreadable",
            _("Cannot read {path}: {cause}.").format(path=path, cause=error.strerror),
            _("Check the path. Nothing in Circle was changed."),
        ) from None
    if not is_text(str(path)):
        message = _("The path {path} is not valid UTF-8.").format(path=path)
        raise CircleError("unreadable", message, _("Rename it."))
    folder = "/" + "/".join(segments(path.name if is_folder and into is None else into or ""))
    return Source(
        str(path), folder if is_folder else join(folder, normal_text(path.name)), is_folder
    )


class Walk:
    """All that can be imported from one source. Links are followed, but never round a loop."""

    def __init__(self, top: Source, exclude: Sequence[str], home: Path) -> None:
        self.top = top
        self._exclude = [pattern.removeprefix("./").strip("/") for pattern in exclude]
        self._home = identity(home.stat())

    def at(self, path: str) -> Source | None:
        """Where a path inside the source goes, or None if it is left out."""
        source = self.top
        names = Path(path).relative_to(source.path).parts
        for n, name in enumerate(names, 1):
            source = self._inside(source, name, n < len(names) or Path(path).is_dir())
            if self._left_out(source, name):
                return None
        return source

    def below(self, start: Source) -> Iterator[Source | Skipped]:
        """`start` and everything in it, each folder before its contents."""
        # Circle's own home counts as already entered, so its store and token are never read.
        if any(identity(folder.stat()) == self._home for folder in Path(start.path).parents):
            yield Skipped(start.path, _("It is inside Circle's own home."))
            return
        stack = [(start, frozenset([self._home]))]
        while stack:
            source, entered = stack.pop()
            try:
                status = os.stat(source.path)  # noqa: PTH116 (pathlib doubles the time of a walk)
                if not is_text(source.path):
                    yield Skipped(source.path, _("Its name is not valid UTF-8. Rename it."))
                elif stat.S_ISREG(status.st_mode):
                    yield source
                elif not source.is_folder:
                    yield Skipped(source.path, _("It is not an ordinary file."))
                elif identity(status) == self._home:
                    yield Skipped(source.path, _("It is Circle's own home."))
                elif identity(status) in entered:
                    yield Skipped(source.path, _("It is a link to a folder that contains it."))
                else:
                    inside = self._contents(source)
                    yield source
                    stack += [(child, entered | {identity(status)}) for child in reversed(inside)]
            except OSError as error:
                yield unreadable(source, error)

    def _contents(self, folder: Source) -> list[Source]:
        with os.scandir(folder.path) as entries:
            names = sorted((entry.name, os.path.isdir(entry)) for entry in entries)  # noqa: PTH112
        inside = [(self._inside(folder, name, is_folder), name) for name, is_folder in names]
        return [source for source, name in inside if not self._left_out(source, name)]

    def _inside(self, folder: Source, name: str, is_folder: bool) -> Source:
        path = folder.path.rstrip(os.sep) + os.sep + name
        return Source(path, join(folder.place, normal_text(name)), is_folder)

    def _left_out(self, source: Source, name: str) -> bool:
        is_note = not source.is_folder and name.endswith(_NOTE_ENDINGS)
        # `._a.md` is macOS's shadow of `a.md`, and `a.md~` an editor's backup.
        if (
            (name.startswith(".") and not is_note)
            or name.startswith(("._", ".#"))
            or name[-1] == "~"
        ):
            return True
        relative = source.place.removeprefix(self.top.place).lstrip("/")
        forms = [relative, name, f"/{relative}"] + [
            f"{relative}/",
            f"/{relative}/",
        ] * source.is_folder
        return any(fnmatch(form, pattern) for pattern in self._exclude for form in forms)


def is_text(path: str) -> bool:
    return path.encode(errors="replace").decode() == path


def unreadable(source: Source, error: OSError) -> Skipped:
    return Skipped(source.path, _("It cannot be read: {cause}.").format(cause=error.strerror))


def identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
