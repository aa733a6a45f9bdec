"""Citing a project's files, and looking in them again. Nothing outside the project is read."""

import os
from functools import cache
from pathlib import Path, PurePosixPath

from circle_tui.checks import excerpts, text
from circle_tui.checks.content import with_bytes
from circle_tui.checks.credentials import redacted_path
from circle_tui.checks.parsers import MAX_PARSED_BYTES
from circle_tui.checks.parsers.lines import with_lf
from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text, sha256
from circle_tui.format.kinds import MIB, Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.services.knowledge import projects
from circle_tui.store import items
from circle_tui.store.changes import Change
from circle_tui.store.db import Db

FOLDER = "/code"


class WorkingFiles:
    """The files of the project that `folder` is in, as they are now. Each is read once."""

    def __init__(self, folder: Path | None) -> None:
        self.project = projects.find(folder) if folder else None
        self._is_ours = cache(lambda key: self.project and projects.goes_by(self.project, key))
        self._contents: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}

    def holds(self, origin: excerpts.Provenance, quotation: str) -> bool | None:
        """None for another project's file. Raises CircleError if the file cannot be read."""
        if not self._is_ours(origin.project):
            return None
        try:
            # Finding the bytes settles it without the cost of detecting an encoding.
            content = self._content(origin.path).replace(b"\r\n", b"\n")
            return quotation.encode() in content or quotation in self.text(origin.path)
        except CircleError as error:
            if error.code == "unreadable":
                raise
            return False

    def text(self, path: str) -> str:
        """With LF endings."""
        if path not in self._texts:
            if (read := text.read(self._content(path))) is None:
                raise _refusal("binary", _("{path} is binary, not text."), path)
            self._texts[path] = with_lf(read)
        return self._texts[path]

    def origin(self, file: Path | str) -> excerpts.Provenance:
        if not self.project:
            raise CircleError(
                "no_project",
                _("A file can be cited only from within its project."),
                _("Work in the project's repository, or import the file and cite the note."),
            )
        if not str(file).isprintable():
            raise _refusal("bad_name", _("{path} has a control character in its name."), file)
        root, real = (
            Path(os.path.realpath(p)) for p in (self.project.root, self.project.root / file)
        )
        if not real.is_relative_to(root):
            raise _refusal("outside_project", _("{path} leads outside the project."), file)
        return excerpts.Provenance(real.relative_to(root).as_posix(), self.project.key)

    def _content(self, path: str) -> bytes:
        if path not in self._contents:
            # A stored path may have come from another device, or have become a link since.
            inside = self.origin(path).path
            assert self.project
            file = self.project.root / inside
            try:
                if not file.is_file():  # which also keeps a pipe from blocking the read
                    raise _refusal("not_found", _("The project has no file {path}."), path)
                with file.open("rb") as opened:
                    content = opened.read(MAX_PARSED_BYTES + 1)
            except OSError as error:
                cause = _("{path} cannot be read: {cause}.")
                raise _refusal("unreadable", cause, path, cause=error.strerror) from None
            if len(content) > MAX_PARSED_BYTES:
                cause = _("{path} is larger than {limit} MiB.")
                raise _refusal("unreadable", cause, path, limit=MAX_PARSED_BYTES // MIB)
            self._contents[path] = content
        return self._contents[path]


def excerpt(db: Db, change: Change, files: WorkingFiles, file: Path, quote: str) -> Obj:
    """The note that holds the quoted lines of `file`; `change` makes it if there is none."""
    origin = files.origin(file)
    passage = excerpts.around(files.text(origin.path), with_lf(quote).strip("\n"))
    if passage is None:
        raise CircleError(
            "quotation_not_found",
            _("Nothing was saved: the quotation is not in {path} word for word.").format(
                path=redacted_path(origin.path)
            ),
            _("Copy it from the file again, with its white space."),
        )
    content = excerpts.written(origin, passage).encode()
    digest = sha256(content)
    same_file = "i.id IN (SELECT note FROM excerpts WHERE path = ? AND project = ?)"
    for item in items.select(db, same_file, *origin):
        if not item.conflict and (note := db.load(item.revision)).body["raw_sha256"] == digest:
            return note
    assert files.project
    # The digest in the name lets two devices save one passage as one note, and two as two.
    name = normal_text(f"{PurePosixPath(origin.path).name[-120:]} {digest[:8]}.txt")
    folder = change.folder(db, f"{FOLDER}/{files.project.name}")
    place = {"directory_id": folder, "name": items.free_name(db, folder, name)}
    return change.create(Kind.NOTE, *with_bytes(place, content, text.PLAIN))


def _refusal(code: str, message: str, path: Path | str, **more: object) -> CircleError:
    return CircleError(
        code,
        message.format(path=text.printable(redacted_path(str(path))), **more),
        _("Name a text file of the project, by its path from the repository's top."),
    )
