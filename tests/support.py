"""Short ways to do, in a test, what a person would."""

import random
import string
from pathlib import Path

import httpx

from circle_tui.services import changes
from circle_tui.services.knowledge import browse, edits, memory, trash
from circle_tui.services.remote import signin, sync

HUB_URL = "http://127.0.0.1:1"


def write_files(folder: Path, files: dict) -> Path:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def secret_line(seed=0):
    """Built at run time, so that nothing like a credential is committed."""
    value = "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=40))
    return "export PAY_TO" + f"KEN={value}", value


async def do(home, planner, *args, **options):
    return await changes.apply(home, await planner(home, *args, **options))


async def note(home, path, text="text\n"):
    return await do(home, edits.new_note, path, text)


async def edit(home, ref, text):
    return await do(home, edits.edit, await browse.get(home, ref), text)


async def delete(home, ref):
    return await do(home, trash.delete, ref)


async def remember(home, title, text, **options):
    return await do(home, memory.add, title, text, **options)


async def text_of(home, ref):
    return (await browse.read(home, ref)).text


async def paths(home):
    return [item.path for item in await browse.ls(home, recursive=True)]


async def all_heads(home):
    """Two homes are equal exactly when these are."""
    return await home.store.read(lambda db: dict(db.run("SELECT item, revisions FROM heads")))


async def connect(home, hub, token, transport=None):
    """Bind `home` to an in-process Hub, under its folder's name."""
    home.world = home.world._replace(transport=transport or httpx.ASGITransport(hub.app))
    await signin.connect(home, await signin.probe(home, HUB_URL, token, home.path.name))


async def settle(*homes):
    """Sync until all agree; returns their states."""
    for home in (*homes, *homes[:-1]):
        await sync.sync(home)
    return [(await sync.status(home)).state for home in homes]


def repository(folder, remote=None, files=None):
    """A git repository with no commit yet, written by hand so that no test needs git."""
    config = f'[remote "origin"]\n\turl = "{remote}"\n' if remote else ""
    for name in ("objects", "refs"):
        (folder / ".git" / name).mkdir(parents=True)
    own = {".git/HEAD": "ref: refs/heads/main\n", ".git/config": config}
    return write_files(folder, own | (files or {}))
