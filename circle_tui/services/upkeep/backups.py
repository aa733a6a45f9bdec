"""A home in one file, and back. It is a zip archive, whose checksums show any damage."""

import asyncio
import errno
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.services import locks, settings
from circle_tui.services.home import Home, open_home
from circle_tui.services.upkeep import doctor
from circle_tui.store import copying
from circle_tui.store.copying import NAME
from circle_tui.store.db import Db, StoreFailure
from circle_tui.sync import ledger

_COUNT = "SELECT count(*) FROM items WHERE +live AND kind <> 'folder'"
_SCRATCH = f"{copying.SCRATCH}backup-"


class Restoration(NamedTuple):
    """A checked backup, unpacked in `folder`. `revives`: it holds text that was erased since."""

    home: Path
    folder: Path
    items: int
    hub: str | None
    unsent: int
    revives: bool

    @property
    def description(self) -> str:
        held = ngettext("The backup holds {n:,} item.", "The backup holds {n:,} items.", self.items)
        unsent = ngettext(
            "{n:,} item here has changes that no Hub has. They will be only in that copy.",
            "{n:,} items here have changes that no Hub has. They will be only in that copy.",
            self.unsent,
        )
        lines = [
            held.format(n=self.items),
            _("What this home holds now is kept in {path}.").format(path=self.home / copying.ASIDE),
            self.unsent and unsent.format(n=self.unsent),
            self.hub and _("The next sync fetches what {url} got since.").format(url=self.hub),
            self.revives and _("It holds text that was erased for good since. That comes back."),
        ]
        return "\n".join(line for line in lines if isinstance(line, str))


async def back_up(home: Home, file: Path) -> int:
    """Writes a new file, and returns how many items it holds."""
    if os.path.lexists(file):
        message = _("{path} exists already.").format(path=file)
        raise CircleError("exists", message, _("Name a new file."))
    with _writing(file.parent):
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
    with _scratch(home.path) as folder:
        await home.store.copy_to(folder / NAME)
        async with open_home(folder) as copy:
            if await copy.store.read(doctor.losses):
                message = _("No backup was made, since the store is damaged.")
                raise CircleError("damaged", message, _("Run `circle doctor --repair` first."))
            count: int = await copy.store.read(Db.value, _COUNT)
        packed = await asyncio.to_thread(_pack, folder, home.path)
        with _writing(file.parent):
            await asyncio.to_thread(_move, packed, file)
    return count


@asynccontextmanager
async def checked(home: Path, file: Path) -> AsyncIterator[Restoration]:
    """Unpack and check `file`, for `restore`. The home may be missing, or past opening."""
    with _scratch(home) as folder:
        await asyncio.to_thread(_unpack, file, folder)
        here = await _before(home)
        try:
            async with open_home(folder) as copy:
                if await copy.store.read(doctor.losses):
                    raise _bad(file)
                found = await copy.store.write(_prepare, here)
        except StoreFailure as failure:
            if failure.code == "newer_store":
                message = _("{path} was written by a newer Circle, and was left untouched.")
                raise CircleError(failure.code, message.format(path=file), failure.next) from None
            raise failure if failure.code == "store_unusable" else _bad(file) from None
        yield Restoration(home, folder, *found)


def restore(found: Restoration) -> Path | None:
    """Only for a yes from the person. Returns the folder that has what was there."""
    aside = copying.replace(found.home, found.folder / NAME)
    ours, theirs = found.home / settings.FILE, found.folder / settings.FILE
    if theirs.exists():
        if ours.exists():
            ours.replace(aside / ours.name if aside else ours.with_suffix(".before"))
        theirs.replace(ours)
    return aside


class _Before(NamedTuple):
    binding: ledger.Binding | None = None
    unsent: int = 0
    erased: tuple[str, ...] = ()


async def _before(path: Path) -> _Before:
    def look(db: Db) -> _Before:
        unsent = db.value(
            "SELECT count(*) FROM heads JOIN items ON id = item WHERE pending AND kind <> 'folder'"
        )
        return _Before(ledger.binding(db), unsent, tuple(db.column("SELECT digest FROM erased")))

    if (path / NAME).exists():
        with suppress(StoreFailure):
            async with open_home(path) as home:
                return await home.store.read(look)
    return _Before()


def _prepare(db: Db, here: _Before) -> tuple[int, str | None, int, bool]:
    db.set_fact("lease", None)
    if bound := ledger.binding(db):
        if here.binding and here.binding.client_id == bound.client_id:  # signed in again since
            signed_in = {"credential": here.binding.credential, "token_in": here.binding.token_in}
            db.set_fact("binding", bound._asdict() | signed_in)
        ledger.owe_sync(db)  # what the backup calls unsent may have been sent since
    db.connection.executemany("INSERT OR IGNORE INTO erased VALUES (?)", zip(here.erased))
    revives = any(map(db.depth, here.erased))
    return db.value(_COUNT), bound.url if bound else None, here.unsent, revives


@contextmanager
def _scratch(home: Path) -> Iterator[Path]:
    """An owner-only folder in the home, where erasing finds it if this process is killed."""
    with _writing(home):
        home.mkdir(0o700, parents=True, exist_ok=True)
        for other in home.glob(f"{_SCRATCH}*/locks/copy"):
            with suppress(OSError), locks.try_hold(other.parents[1], "copy") as stale:
                if stale:
                    shutil.rmtree(other.parents[1])
        with (
            tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=home) as folder,
            locks.try_hold(Path(folder), "copy"),
        ):
            yield Path(folder)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CircleError(
            "unwritable",
            _("Cannot write in {folder}: {cause}.").format(folder=folder, cause=error.strerror),
            _("Check the disk's free space and the folder's permissions."),
        ) from None


def _pack(folder: Path, home: Path) -> Path:
    draft = folder / "backup"
    draft.touch(0o600)
    with draft.open("wb") as out:
        with zipfile.ZipFile(
            out, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.write(folder / NAME, NAME)
            if (home / settings.FILE).exists():
                archive.write(home / settings.FILE, settings.FILE)
        out.flush()
        os.fsync(out.fileno())
    return draft


def _move(packed: Path, file: Path) -> None:
    """To another disk it is copied under its own name, so that no hidden copy can be left."""
    try:
        packed.rename(file)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        file.touch(0o600, exist_ok=False)
        try:
            with packed.open("rb") as source, file.open("wb") as out:
                shutil.copyfileobj(source, out)
                out.flush()
                os.fsync(out.fileno())
        except OSError:
            file.unlink()
            raise


def _unpack(file: Path, folder: Path) -> None:
    """Only the two known members, so no name in the archive decides where anything goes."""
    if not os.access(file, os.R_OK) or not file.is_file():
        message = _("{path} is not a file that can be read.").format(path=file)
        raise CircleError("unreadable", message, _("Check the file and its permissions."))
    try:
        with zipfile.ZipFile(file) as archive:
            for name in {NAME} | {settings.FILE} & set(archive.namelist()):
                (folder / name).touch(0o600)
                with archive.open(name) as member, (folder / name).open("wb") as out:
                    shutil.copyfileobj(member, out)
                    out.flush()
                    os.fsync(out.fileno())
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError):
        raise _bad(file) from None


def _bad(file: Path) -> CircleError:
    message = _("{path} is not a whole backup of Circle's, so nothing was changed.")
    return CircleError(
        "bad_backup", message.format(path=file), _("It may be cut short. Try another copy.")
    )
