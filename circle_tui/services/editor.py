"""Editing in the person's own editor."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import click

from circle_tui.errors import CircleError
from circle_tui.i18n import _


@contextmanager
def edited(name: str, content: bytes) -> Iterator[bytes]:
    """Open `content` in $VISUAL or $EDITOR, wait, and give what was saved.

    If the body refuses it, the file is kept and the error says where.
    """
    folder = Path(tempfile.mkdtemp(prefix="circle-"))
    ending = PurePosixPath(name).suffix
    draft = folder / f"draft{ending if ending[1:].isalnum() else '.md'}"
    draft.write_bytes(content)
    try:
        try:
            click.edit(filename=str(draft))
        except click.ClickException as error:
            next_step = _("Set $EDITOR to an editor that works.")
            raise CircleError("editor", f"{error.message}.", next_step) from None
        yield draft.read_bytes()
    except CircleError as error:
        if draft.read_bytes() != content:
            kept = _("Your text is kept in {path}").format(path=draft)
            raise CircleError(error.code, error.message, f"{error.next} {kept}") from None
        shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
