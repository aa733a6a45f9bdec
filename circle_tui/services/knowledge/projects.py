"""Which project a folder belongs to. A project is known by its repository, not by its place."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text, sha256
from circle_tui.i18n import _

MAX_KEY = 180
MAX_LOCAL_CLONES = 5
GIT_SECONDS = 5

_SECTION = re.compile(
    r'^\s*\[remote\s+"([^"\n]*)"\]((?:(?!\n\s*\[).)*)', re.IGNORECASE | re.MULTILINE | re.DOTALL
)
_URL = re.compile(
    r'^[ \t]*url[ \t]*=[ \t]*(?:"([^"\n]*)"|(.*?)(?:[ \t][#;].*)?$)', re.IGNORECASE | re.MULTILINE
)
# `scheme://user:password@host:port/path`, or `user@host:path`. One letter is a Windows drive.
_ADDRESS = re.compile(
    r"(?!file:)(?:[\w+]+://(?:.*@)?(\[.*?\]|[^/:]+)(?::\d*)?/"
    r"|(?:[^/]*@)?([^/:@]{2,}):(?!//))([^?#]+)"
)
# What hosts add to only one of a repository's ssh and https addresses.
_TRANSPORT = re.compile(
    r"^(?:www|ssh|altssh)\.(?=[^/]*\.)"
    r"|(?<=azure\.com)/v3(?=/)|/_git(?=/)|/scm(?=/[^/]+/[^/]+$)"
)


class Project(NamedTuple):
    """`root` is the top of this working tree. `key` is the same in every clone and worktree.

    It is the remote, as `github.com/acme/shop`; with none, the first commit, as `commit/…`; and
    before there is one, this very folder, as `folder/…`.
    """

    root: Path
    key: str
    name: str


def find(folder: Path) -> Project | None:
    """The repository that `folder` is in, if any."""
    root = _root(folder)
    if root is None:
        return None
    repository = _repository(root)
    if remote := _remote_key(repository):
        return Project(root, remote, unquote(remote.rpartition("/")[2]))
    firsts = _git(repository, "rev-list", "--max-parents=0", "--branches", "--remotes").split()
    key = f"commit/{firsts[-1][:16]}" if firsts else _folder_key(repository)
    main = repository.parent if repository.name.startswith(".") else repository
    return Project(root, key, main.name.removesuffix(".git"))


def require(folder: Path) -> Project:
    if project := find(top_of(folder)):
        return project
    raise CircleError(
        "no_project",
        _("{folder} is not in a git repository.").format(folder=folder.absolute()),
        _("A project is known by its repository: name a folder in one, or run `git init`."),
    )


def top_of(folder: Path) -> Path:
    """Where its instruction files are: the top of the working tree or, outside one, `folder`."""
    if os.path.isdir(folder):  # noqa: PTH112 (pathlib raises where it may not look)
        return _root(folder) or folder.resolve()
    message = _("{folder} is not a folder.").format(folder=folder)
    raise CircleError("not_found", message, _("Name the project's folder."))


def _root(folder: Path) -> Path | None:
    folder = Path(os.path.realpath(folder))
    return next((at for at in (folder, *folder.parents) if os.path.lexists(at / ".git")), None)


def goes_by(project: Project, key: str) -> bool:
    """Whether `key` is the project's, or was before it got its first commit or its remote."""
    if key == project.key:
        return True
    if commit := re.fullmatch("commit/([0-9a-f]{16})", key):
        return _git(_repository(project.root), "cat-file", "-t", commit[1]) == "commit"
    return key.startswith("folder/") and key == _folder_key(_repository(project.root))


def _repository(root: Path) -> Path:
    """The git folder that all worktrees share. In a worktree or submodule, `.git` points to it."""
    pointer = _read(root / ".git").removeprefix("gitdir:").strip()
    own = root / (pointer or ".git")
    return Path(os.path.realpath(own / _read(own / "commondir").strip()))


def _remote_key(repository: Path) -> str | None:
    for _clone in range(MAX_LOCAL_CLONES):
        urls = {
            name: (line[1] or line[2] or "").strip()
            for name, section in _SECTION.findall(_read(repository / "config"))
            if (line := _URL.search(section))
        }
        if not (url := urls.get("origin") or urls.get(min(urls, default=""))):
            break
        if re.match(r"[\w-]+:(?!//)", url):  # a short form, such as `gh:acme/shop`
            url = _git(repository, "ls-remote", "--get-url", "--", url) or url
        if address := _ADDRESS.match(url):
            return _key(address[1] or address[2], address[3])
        # A clone of a folder is whatever project that folder is.
        source = repository.parent / url.removeprefix("file://")
        repository = _repository(source) if os.path.lexists(source / ".git") else source
    return None


def _key(host: str, path: str) -> str:
    path = unquote(path).strip("/").lower().removesuffix(".git")
    plain = _TRANSPORT.sub("", normal_text(f"{host.lower()}/{path}"))
    key = re.sub(r"[^\w./~-]", lambda odd: quote(odd[0]), "/".join(filter(None, plain.split("/"))))
    return key if len(key) <= MAX_KEY and "/" in key else f"remote/{sha256(key.encode())[:16]}"


def _folder_key(repository: Path) -> str:
    import platform

    return f"folder/{sha256(os.fsencode(f'{platform.node()}:{repository}'))[:16]}"


def _read(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    except (OSError, ValueError):
        return ""


def _git(repository: Path, *words: str) -> str:
    """What git prints, or nothing. No protocol is allowed, so a partial clone fetches nothing."""
    try:
        return subprocess.run(
            ["git", f"--git-dir={repository}", *words],
            env=os.environ | {"GIT_ALLOW_PROTOCOL": "none"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=GIT_SECONDS,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""
