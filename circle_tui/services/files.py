"""The person's own text files: reading one, and changing it only as a diff has shown."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from circle_tui.checks import credentials, text
from circle_tui.checks.text import PLAIN
from circle_tui.errors import CircleError, changed_meanwhile
from circle_tui.format.kinds import MAX_NOTE_BYTES
from circle_tui.i18n import _

Sniff = Callable[[str, bytes], str | None]


class TextFile(NamedTuple):
    """`content` is None when there is no file. `media_type` has its charset."""

    path: Path
    content: bytes | None
    text: str = ""
    media_type: str = PLAIN

    @property
    def newline(self) -> str:
        """How its first line ends."""
        return "\r\n" if self.text.partition("\n")[0].endswith("\r") else "\n"

    def edited(self, new: str | None) -> "FileEdit":
        """The plan to make it read `new`, in the encoding it has, or to delete it."""
        try:
            content = (
                None if new is None else text.encode(new, self.content or b"", self.media_type)
            )
            return FileEdit(self, new or "", content)
        except UnicodeEncodeError as error:
            raise CircleError(
                "encoding",
                _("{path} is saved as {codec}, which has no {character!a}.").format(
                    path=self.path,
                    codec=text.codec_of(self.content or b"", self.media_type),
                    character=error.object[error.start],
                ),
                _("Save the file as UTF-8 first."),
            ) from None


class FileEdit(NamedTuple):
    """`before` and `after` are the texts to show; `content` is what to write, or None to delete."""

    file: TextFile
    after: str
    content: bytes | None

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def before(self) -> str:
        return self.file.text

    @property
    def changes(self) -> bool:
        return self.content != self.file.content

    def diff(self) -> str:
        """A unified diff. Settings hold keys, so a line that has one is not repeated."""
        from difflib import unified_diff

        old, new = [
            os.devnull if c is None else str(self.path) for c in (self.file.content, self.content)
        ]
        lines = unified_diff(
            self.before.splitlines(), self.after.splitlines(), old, new, lineterm=""
        )
        return "\n".join(credentials.redacted_line(line, keep=1) for line in lines)


def read(path: Path, limit: int = MAX_NOTE_BYTES, sniff: Sniff = text.sniff) -> TextFile:
    content = _content(path, limit)
    if content is None:
        return TextFile(path, None)
    if media_type := sniff(path.name, content):
        with suppress(UnicodeDecodeError):  # replaced bytes would be lost on writing it back
            return TextFile(path, content, text.decode(content, media_type, "strict"), media_type)
    message = _("{path} is not text in an encoding that Circle reads.").format(path=path)
    raise CircleError("binary", message, _("Save it as UTF-8."))


def apply(edits: Sequence[FileEdit], *, new_mode: int = 0o666) -> None:
    """Refused before any write if a file is read-only, or no longer what its diff was made from."""
    edits = [edit for edit in edits if edit.changes]
    for edit in edits:
        if _content(edit.path, MAX_NOTE_BYTES) != edit.file.content:
            raise changed_meanwhile(edit.path)
        if edit.file.content is not None and not os.access(edit.path, os.W_OK):
            message = _("{path} is read-only, so nothing was saved.").format(path=edit.path)
            raise CircleError("unwritable", message, _("Make it writable, or edit it by hand."))
    for edit in edits:
        with _explained("unwritable", _("Cannot write {path}: {cause}."), edit.path):
            if edit.content is None:
                edit.path.unlink()
            else:
                replace(edit.path, edit.content, new_mode)


def _content(path: Path, limit: int) -> bytes | None:
    with _explained("unreadable", _("Cannot read {path}: {cause}."), path):
        if not path.exists():
            return None
        if not path.is_file():  # a pipe would never end
            raise OSError(_("it is not a regular file"))
        if path.stat().st_size > limit:
            message = _("{path} has more than {limit:,} bytes.").format(path=path, limit=limit)
            raise CircleError("too_large", message, _("Shorten it, or split it up."))
        return path.read_bytes()


def replace(path: Path, content: bytes, new_mode: int) -> None:
    """A crash leaves the old content or the new, never a part."""
    path = Path(os.path.realpath(path))  # a link stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode & 0o777 if path.exists() else None
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, mode or new_mode)
        ) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)  # the umask may have narrowed it
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(code: str, message: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = message.format(path=path, cause=error.strerror or error)
        raise CircleError(code, message, _("Check the file and its permissions.")) from None
