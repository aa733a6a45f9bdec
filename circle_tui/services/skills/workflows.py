"""The workflows that come with Circle, and starting one's own from them."""

import os
import re
import shutil
from importlib.resources import files
from pathlib import Path

from circle_tui.errors import CircleError
from circle_tui.i18n import _

EXAMPLE = "meeting-actions"


def shipped() -> dict[str, Path]:
    """Each one's folder, which `packs.add` takes like any other."""
    top = Path(str(files("circle_tui.workflows")))
    return {method.parent.name: method.parent for method in sorted(top.glob("*/SKILL.md"))}


def locate(folder: Path) -> Path:
    """Where there is no such folder, the name of a shipped workflow stands for its own."""
    return folder if os.path.exists(folder) else shipped().get(str(folder), folder)  # noqa: PTH110


def new(folder: Path, example: str = EXAMPLE) -> list[str]:
    """Copy a shipped workflow under the folder's name, and list the files."""
    if not re.fullmatch("[a-z][a-z0-9-]{1,40}", folder.name):
        message = _("The folder's name becomes the workflow's id.")
        advice = _("Use 2 to 41 lower-case letters, digits and -, starting with a letter.")
        raise CircleError("bad_name", message, advice)
    if example not in (known := shipped()):
        message = _("Circle comes with no workflow {name}.").format(name=example)
        raise CircleError("not_found", message, _("It has: {0}.").format(", ".join(known)))
    try:
        shutil.copytree(known[example], folder, copy_function=shutil.copyfile)
        method = folder / "SKILL.md"
        method.write_bytes(method.read_bytes().replace(example.encode(), folder.name.encode(), 1))
    except OSError as error:
        message = _("{path} cannot be made: {cause}.").format(path=folder, cause=error.strerror)
        raise CircleError(
            "unwritable", message, _("Name a folder that is not there yet.")
        ) from None
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))
