"""Export: every item as a plain file under its path."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from circle_tui.checks import front_matter
from circle_tui.errors import CircleError
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Obj
from circle_tui.i18n import _
from circle_tui.services.home import Home
from circle_tui.services.knowledge.browse import exact_bytes
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item
from circle_tui.store.summary import summarise

BATCH = 500
MAX_STEM_BYTES = 200

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(\.|$)", re.IGNORECASE)


class Exported(NamedTuple):
    """`in_the_way`: files with other content that were left alone. `failed`: with the reason."""

    written: list[Path]
    in_the_way: list[Path]
    failed: list[tuple[Path, str]]


async def export(
    home: Home,
    target: Path,
    *,
    overwrite: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Exported:
    """Each version of a conflicted item gets a file of its own."""
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = _("Cannot make {path}: {cause}.").format(path=target, cause=error.strerror)
        raise CircleError("unwritable", message, _("Choose another folder.")) from None
    files = await home.store.read(lambda db: list(_layout(db, target)))
    report = Exported([], [], [])
    for start in range(0, len(files), BATCH):
        await home.store.read(_write, files[start : start + BATCH], overwrite, report)
        progress(min(start + BATCH, len(files)), len(files))
    return report


def safe_name(name: str) -> str:
    """A name that Windows and macOS both take."""
    stem, dot, ending = name.rpartition(".")
    if not stem or len(ending) > 10:
        stem, dot, ending = name, "", ""
    name = stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore") + dot + ending
    return ("_" if _DEVICE.match(name) else "") + (_UNSAFE.sub("_", name) or "_")


def _layout(db: Db, target: Path) -> Iterator[tuple[Path, str | None]]:
    """Each path with the revision that goes there; a folder has none."""
    folders = [(items.root(db).id, target)]
    for folder, path in folders:
        taken: set[str] = set()
        # A deleted folder that still holds something is in conflict, and is exported too.
        inside = items.children(db, folder) + _deleted_but_in_use(db, folder)
        for item in sorted(inside, key=_claim):
            names = (
                n for n in items.numbered(safe_name(_file_name(item))) if n.casefold() not in taken
            )
            forked = len(item.heads) > 1
            versions = [head for head in item.heads if not forked or db.load(head).live]
            for head in [None] if item.kind == "folder" else versions:
                taken.add((name := next(names)).casefold())
                yield path / name, head
            if item.kind == "folder":
                folders.append((item.id, path / name))


def _claim(item: Item) -> tuple[bool, str, str]:
    """Names that need no change go first and keep their own; every home numbers the rest alike."""
    return safe_name(_file_name(item)) != item.name, item.name, item.id


def _deleted_but_in_use(db: Db, folder: str) -> list[Item]:
    deleted = items.select(db, "i.folder = ? AND NOT i.live AND i.kind = 'folder'", folder)
    sql = (
        "SELECT 1 FROM items JOIN folders USING (id)"
        " WHERE conflict = 'deleted' AND substr(path || '/', 1, length(?1)) = ?1"
    )
    return [item for item in deleted if db.value(sql, f"{item.path}/")]


def _file_name(item: Item) -> str:
    if item.kind == "entry":
        return f"{item.title[:60].rstrip('. ')}.entry.md"
    return f"{item.name}.md" if item.kind == "memory" else item.name


def _write(db: Db, files: list[tuple[Path, str | None]], overwrite: bool, report: Exported) -> None:
    for path, revision in files:
        try:
            if revision is None:
                path.mkdir(exist_ok=True)
                continue
            content = _content(db, db.load(revision))
            if not path.exists() or (overwrite and path.read_bytes() != content):
                path.unlink(missing_ok=True)  # a link is replaced, never written through
                path.write_bytes(content)
            elif path.read_bytes() != content:
                report.in_the_way.append(path)
                continue
            report.written.append(path)
        except OSError as error:
            report.failed.append((path, error.strerror or str(error)))


def _content(db: Db, revision: Obj) -> bytes:
    content = exact_bytes(db, revision)
    if revision.kind is not Kind.ENTRY:
        return content
    marks = front_matter.with_fields("", summarise(revision, db.load).marks.json())
    parts = [marks.encode() + content]
    for ground in revision.body["grounds"]:
        parts.append(b"> " + db.load(ground["quotation"]).data.replace(b"\n", b"\n> "))
        cited = ground.get("source") or ground.get("entry")
        source = cited and items.by_id(db, db.load(cited).item_id)
        parts.append(f"— {source.label if source else ground.get('reference')}".encode())
    return b"\n\n".join(parts) + b"\n"
