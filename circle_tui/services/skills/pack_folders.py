"""A pack as a folder on disk: reading one, noticing that it changed, and placing one whole."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from circle_tui.checks import packs
from circle_tui.checks.credentials import redacted_path
from circle_tui.checks.packs import File, Tree
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.i18n import _

# Windows refuses a rename while an editor or a virus scanner holds a file open.
RETRY_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8)
HAS_MODES = os.name != "nt"


def read(folder: Path) -> tuple[Tree, dict[str, str]]:
    """A skill's files, and what was left out, with the reason. Links inside it are followed."""
    tree: Tree = {}
    left_out: dict[str, str] = {}
    size = 0
    with explained(_("Cannot read {path}: {cause}."), folder):
        root = Path(os.path.realpath(folder, strict=True))
        if "SKILL.md" not in (entry.name for entry in root.iterdir()):
            message = _("{path} has no SKILL.md.").format(path=folder)
            raise CircleError("bad_skill", message, _("Name a skill's own folder."))
        pending: list[tuple[str, tuple[Path, ...]]] = [("", (root,))]
        for prefix, above in pending:
            for entry in sorted(above[-1].iterdir()):
                path, real = prefix + entry.name, Path(os.path.realpath(entry))
                # A link must not bring in, under another name, what is left out.
                target = real.relative_to(root).as_posix() if real.is_relative_to(root) else path
                if packs.is_litter(path) or packs.is_litter(target):
                    left_out[path] = _("a tool's own file")
                elif packs.is_hook(path) or packs.is_hook(target):
                    left_out[path] = _("hooks are never copied")
                elif not os.path.exists(real) or real in above:  # noqa: PTH110 (never raises)
                    left_out[path] = _("a link that loops or leads nowhere")
                elif not real.is_relative_to(root):
                    message = _("{path} is a link that leaves the folder.")
                    raise CircleError(
                        "bad_path",
                        message.format(path=redacted_path(path)),
                        _("Put a copy in its place."),
                    )
                elif real.is_dir():
                    pending.append((path + "/", (*above, real)))
                    packs.check_size(len(pending), size)
                elif not real.is_file():
                    left_out[path] = _("not a regular file")
                else:
                    size += real.stat().st_size
                    packs.check_size(len(tree) + 1, size)
                    tree[path] = _file(real)
    return tree, {redacted_path(path): why for path, why in left_out.items()}


def stamp(folder: Path) -> str:
    """Changes when any file does, and reads none of them."""
    facts = [
        (path, each.st_size, each.st_mode, each.st_ino, each.st_mtime_ns, each.st_ctime_ns)
        for path, each in _entries(folder)
    ]
    return sha256(ascii([folder.lstat().st_ino, sorted(facts)]).encode())


def differences(folder: Path, tree: Tree) -> list[str]:
    """The paths at which `folder` is not `tree`, by their bytes."""
    found, same = set(), set()
    for path, status in _entries(folder):
        found.add(path)
        file = tree.get(path)
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        if file and size == len(file.data) and _same(_file(folder / path), file):
            same.add(path)
    return sorted((found | tree.keys()) - same)


def alike(a: Tree, b: Tree) -> bool:
    return a.keys() == b.keys() and all(_same(a[path], b[path]) for path in a)


def present(folder: Path) -> Tree:
    """What is there now, to be compared. A link, or a file past the limit, counts as empty."""
    tree, room = {}, packs.MAX_BYTES
    for path, status in _entries(folder):
        readable = stat.S_ISREG(status.st_mode) and status.st_size <= room
        room -= status.st_size if readable else 0
        tree[path] = _file(folder / path) if readable else File(b"")
    return tree


def place(tree: Tree, folder: Path, keep_in: Path | None) -> None:
    """Make `folder` be `tree`. What was there moves to `keep_in`."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, so that renames are atomic, and a level deeper than agents look.
    work = folder.with_name(f".circle-{os.urandom(4).hex()}")
    new, old = work / "new", work / "old"
    work.mkdir()
    try:
        for path, file in tree.items():
            _write(new / path, file)
        if os.path.lexists(folder):
            if keep_in:
                _keep(folder, keep_in)
            _rename(folder, old)
        _rename(new, folder)
    except BaseException:
        if os.path.lexists(old):
            _rename(old, folder)  # if this fails too, `work` stays, with the old folder in it
        shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)


@contextmanager
def explained(message: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path = redacted_path(str(error.filename or folder))
        raise CircleError(
            "file_error",
            message.format(path=path, cause=error.strerror or error),
            _("Check the path and its permissions, and close whatever has it open."),
        ) from None


def _entries(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything but folders and litter. No link is followed."""
    pending = [""] if folder.is_dir() else []
    for prefix in pending:
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if packs.is_litter(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name, entry.stat(follow_symlinks=False)


def _same(a: File, b: File) -> bool:
    return a == b if HAS_MODES else a.data == b.data


def _file(path: Path) -> File:
    return File(path.read_bytes(), HAS_MODES and bool(path.stat().st_mode & stat.S_IXUSR))


def _write(path: Path, file: File) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = 0o777 if file.executable else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as out:
        out.write(file.data)
        out.flush()
        os.fsync(out.fileno())


def _keep(folder: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if folder.is_dir():
        shutil.copytree(folder, copy, symlinks=True)
    else:
        shutil.copy2(folder, copy, follow_symlinks=False)


def _rename(old: Path, new: Path) -> None:
    for pause in RETRY_SECONDS:
        try:
            old.rename(new)
            return
        except PermissionError:
            time.sleep(pause)
    old.rename(new)
