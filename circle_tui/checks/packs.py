"""A pack's two forms: the tree that its author wrote, and the files that a v1 manifest lists.

A manifest allows few paths and no modes, so `skill.json` records the original ones.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from circle_tui.checks import credentials, skills, text
from circle_tui.errors import CircleError
from circle_tui.format.canonical import jcs, parse, sha256
from circle_tui.format.kinds import MIB, Kind
from circle_tui.i18n import _

MAX_BYTES = 32 * MIB
MAX_FILES = 2000
MAX_PATH = 400
# With the manifest and `skill.json`.
MAX_BUNDLE_BYTES = MAX_BYTES + 6 * MIB
LAYOUT = "skill.json"
WORKFLOW_FILES = {"workflow.json", "requirements.json", "checks.json", "slots.schema.json"}

_SCHEMA = "circle-skill@1"
_MOVED = "samples/_/"
_SMALL_BYTES = 65_536
_TEXT = re.compile("[^\0-\x08\x0e-\x1f\ufffd]{8,}")
_LITTER = {".git", ".hg", ".svn", ".ds_store", "thumbs.db", "__pycache__"}
_AGENT_SETTINGS = {".claude", ".claude-plugin", ".codex", ".codex-plugin", ".gemini", ".opencode"}
# What some file system would refuse, or take for another name.
_UNPORTABLE = re.compile(
    r'(?i)[\x00-\x1f\x7f\ud800-\udfff\\:*?"<>|]|[. ]$|^$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)'
)

Manifest = dict[str, Any]
Blobs = Mapping[str, bytes]  # by digest


class File(NamedTuple):
    data: bytes
    executable: bool = False


Tree = dict[str, File]


def digest_of(manifest: Manifest) -> str:
    return sha256(jcs(manifest))


def order(version: str) -> list[tuple[int, str]]:
    """Sorts versions as numbers, however long."""
    return [(len(part), part) for part in (each.lstrip("0") for each in version.split("."))]


def is_litter(path: str) -> bool:
    return not _LITTER.isdisjoint(path.lower().split("/"))


def is_hook(path: str) -> bool:
    """Whether an agent might take it for a hook, or for settings that hold one."""
    names = path.lower().split("/")
    return names[0] in ("hooks", "hooks.json") or not _AGENT_SETTINGS.isdisjoint(names)


def check_size(files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        message = _("A pack can have at most 32 MiB, in at most {files:,} files.")
        raise CircleError(
            "too_large", message.format(files=MAX_FILES), _("Move the large parts out of it.")
        )


def check(tree: Tree) -> skills.Skill:
    """Refuses what no pack may hold, wherever it comes from."""
    check_size(len(tree), sum(len(file.data) for file in tree.values()))
    for path, file in tree.items():
        if found := credentials.scan_text(path) or _scan(file.data):
            raise CircleError(
                "credential",
                _("Nothing was saved: {path} holds {what}.").format(
                    path=credentials.redacted_path(path), what=credentials.describe(found)
                ),
                _("Replace the value with a placeholder, such as <token>."),
            )
    _check_paths(tree)
    if "SKILL.md" not in tree:
        raise CircleError("bad_skill", _("It has no SKILL.md."), _("Name a skill's own folder."))
    if _kind(tree) == "workflow":
        from circle_tui.checks import runs  # slow to import, and a skill does not need it

        runs.load({path: file.data for path, file in tree.items()})
    return skills.read(tree["SKILL.md"].data)


def pack(tree: Tree, skill: skills.Skill, version: str) -> tuple[Manifest, Blobs]:
    layout = [
        {"path": path, "stored": _stored(path), "executable": file.executable}
        for path, file in sorted(tree.items())
    ]
    stored = {_stored(path): file.data for path, file in tree.items()}
    stored[LAYOUT] = jcs({"schema": _SCHEMA, "files": layout})
    digests = {path: sha256(data) for path, data in stored.items()}
    manifest = {
        "schema": "pack@1",
        "kind": _kind(tree),
        "id": skill.id,
        "version": version,
        "title": skill.name,
        "description": skill.description,
        "files": [
            {"path": path, "sha256": digests[path], "size": len(stored[path])}
            for path in sorted(stored)
        ],
    }
    return manifest, {digests[path]: data for path, data in stored.items()}


def unpack(manifest: Manifest, blobs: Blobs) -> Tree:
    """The original tree, once every digest and path is found right."""
    stored = {}
    for file in manifest["files"]:
        data = blobs.get(file["sha256"])
        if data is None or (len(data), sha256(data)) != (file["size"], file["sha256"]):
            raise _broken(_("{path} does not match its digest").format(path=file["path"]))
        stored[file["path"]] = data
    tree = _laid_out(stored)
    _check_paths(tree)
    return tree


def bundle(manifest: Manifest, blobs: Blobs) -> bytes:
    """How a version travels: its manifest on one line, then its files in that order."""
    return b"".join([jcs(manifest), b"\n", *(blobs[file["sha256"]] for file in manifest["files"])])


def accept(data: bytes, digest: str | None = None) -> tuple[Manifest, Blobs]:
    """A bundle from elsewhere, if it is just what adding its files here would give."""
    manifest, blobs = unbundle(data, digest)
    tree = unpack(manifest, blobs)
    if pack(tree, check(tree), manifest["version"])[0] != manifest:
        raise _broken(_("its manifest does not describe its files"))
    return manifest, blobs


def unbundle(data: bytes, digest: str | None) -> tuple[Manifest, Blobs]:
    """The files are not yet checked: `unpack` does that."""
    line = data[: max(data.find(b"\n", 0, MAX_BUNDLE_BYTES - MAX_BYTES), 0)]
    if digest not in (None, sha256(line)):
        raise _broken(_("its manifest does not match its digest"))
    manifest, blobs, at = checked_manifest(parse(line)), dict[str, bytes](), len(line) + 1
    for file in manifest["files"]:
        content = data[at : at + file["size"]]
        if blobs.setdefault(file["sha256"], content) != content:
            raise _broken(_("{path} does not match its digest").format(path=file["path"]))
        at += file["size"]
    if at != len(data) or line != jcs(manifest):
        raise _broken(_("it is not laid out as its manifest says"))
    return manifest, blobs


def checked_manifest(manifest: Any) -> Manifest:
    from circle_tui.format.objects import revision

    made = revision(Kind.PACK, "00000000-0000-0000-0000-000000000000", (), {"manifest": manifest})
    if credentials.scan_object(made):
        raise _broken(_("its manifest holds a credential"))
    return dict(made.body["manifest"])


def _scan(data: bytes) -> credentials.Finding | None:
    """In a large image or font, only the stretches of text: reading noise in every encoding is
    ten times slower than reading prose."""
    if len(data) <= _SMALL_BYTES or b"\0" not in data or text.detect(data):
        return credentials.scan_bytes(data)
    views = (data, data.replace(b"\0", b""))  # without NUL, UTF-16 reads too
    runs = (run for view in views for run in _TEXT.findall(view.decode(errors="replace")))
    return credentials.scan_text("\n".join(runs))


def _kind(tree: Tree) -> str:
    missing = WORKFLOW_FILES - tree.keys()
    # One such name alone may be a skill's own file.
    if "workflow.json" in tree and 0 < len(missing) < len(WORKFLOW_FILES) - 1:
        message = _("This workflow lacks {files}.").format(files=", ".join(sorted(missing)))
        raise CircleError("bad_workflow", message, _("`circle pack new` writes a whole one."))
    return "skill" if missing else "workflow"


def _stored(path: str) -> str:
    from circle_tui.format.shapes import is_pack_path

    if is_pack_path(path) and path != LAYOUT and not path.startswith(_MOVED):
        return path
    return _MOVED + sha256(path.encode())[:32]


def _laid_out(stored: dict[str, bytes]) -> Tree:
    try:
        layout = json.loads(stored[LAYOUT])
        ours = layout["schema"] == _SCHEMA
    except (KeyError, TypeError, ValueError, RecursionError):
        ours = False
    if not ours:  # another program's pack, whose paths are the real ones
        return {path: File(data) for path, data in stored.items()}
    try:
        # Each stored file is used once, so a small pack cannot unfold into a large one.
        tree = {
            str(file["path"]): File(stored.pop(file["stored"]), file["executable"] is True)
            for file in layout["files"]
        }
        if stored.keys() == {LAYOUT} and len(tree) == len(layout["files"]):
            return tree
    except (KeyError, TypeError):
        pass
    raise _broken(_("skill.json does not list its files"))


def _check_paths(paths: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for path in paths:
        names = path.split("/")
        if len(path) > MAX_PATH or any(map(_UNPORTABLE.search, names)):
            raise _bad_path(_("{path!a} is not a safe path on every system."), path)
        if is_hook(path) or is_litter(path):
            raise _bad_path(_("{path!a} is a hook or a tool's own file."), path)
        for depth in range(1, len(names) + 1):
            place = "/".join(names[:depth])
            spelled = place if depth == len(names) else place + "/"
            key = unicodedata.normalize("NFC", place).casefold()
            if seen.setdefault(key, spelled) != spelled:
                message = _("{path!a} and {other!a} are one name where case is ignored.")
                raise _bad_path(message, spelled, seen[key])


def _bad_path(message: str, path: str, other: str = "") -> CircleError:
    path, other = (credentials.redacted_path(each[:MAX_PATH]) for each in (path, other))
    return CircleError(
        "bad_path", message.format(path=path, other=other), _("Rename or remove it.")
    )


def _broken(cause: str) -> CircleError:
    return CircleError(
        "pack_damaged",
        _("The pack cannot be used: {cause}.").format(cause=cause),
        _("Add it again from its folder, or install it again from the Hub."),
    )
