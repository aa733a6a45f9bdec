import asyncio
import errno
import sqlite3
import sys
import zipfile
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

from circle_tui.services import settings
from circle_tui.services.home import open_home
from circle_tui.services.upkeep import backups, doctor, erasing
from tests.stored.traces import holders
from tests.support import all_heads, delete, edit, note, paths, settle, text_of
from tests.sync.test_modes import code_of


async def restore(path, file):
    async with backups.checked(path, file) as found:
        return found, backups.restore(found)


async def test_a_restored_home_syncs_on_without_losing_or_reviving_an_edit(pair, token, tmp_path):
    a, b = pair
    await note(a, "/kept.md", "one\n")
    await settle(a, b)
    await note(a, "/doomed.md")  # unsent in the backup
    settings.change(a.path, "catalog_tokens", 1200)
    file = tmp_path / "backup.zip"
    assert await backups.back_up(a, file) == 2
    assert file.stat().st_mode & 0o777 == 0o600
    assert await code_of(backups.back_up(a, file)) == "exists"
    with zipfile.ZipFile(file) as archive:
        archive.extractall(tmp_path / "unpacked")
    assert holders(a.path, token) and not holders(tmp_path / "unpacked", token)

    await settle(a, b)
    await delete(b, "/doomed.md")
    await edit(a, "/kept.md", "two\n")
    await settle(a, b)
    await note(a, "/unsent.md")
    settings.change(a.path, "catalog_tokens", 900)
    assert await code_of(restore(a.path, file)) == "busy"
    await a.store.close()
    found, aside = await restore(a.path, file)
    assert found.unsent == 1 and settings.load(a.path).catalog_tokens == 1200
    assert await text_of(a, "/kept.md") == "one\n"
    assert await settle(a, b) == ["synced", "synced"]
    assert await paths(a) == ["/kept.md"] and await text_of(a, "/kept.md") == "two\n"
    assert await all_heads(a) == await all_heads(b)
    async with open_home(aside) as before:
        assert "/unsent.md" in await paths(before)
        assert settings.load(aside).catalog_tokens == 900


async def test_a_backup_is_whole_while_another_writes(home, tmp_path):
    async def write():
        async with open_home(home.path) as other:
            for n in range(30):
                await note(other, f"/{n:02}.md")

    await note(home, "/.first.md")
    await asyncio.gather(write(), backups.back_up(home, tmp_path / "b.zip"))
    _found, aside = await restore(tmp_path / "new", tmp_path / "b.zip")
    async with open_home(tmp_path / "new") as new:
        held = await paths(new)
        assert held and held == (await paths(home))[: len(held)] and aside is None
        assert await doctor.examine(new) == []


def test_a_bad_file_changes_nothing_and_a_good_one_replaces_a_wreck(circle, tmp_path):
    circle("mkdir", "/a")
    good, bad, store = tmp_path / "good.zip", tmp_path / "bad.zip", circle.home / "circle.db"
    circle("backup", good)
    whole, before = good.read_bytes(), store.read_bytes()
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE t (a)")
    for name, member in [("foreign", "circle.db"), ("unrelated", "other.db")]:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.write(tmp_path / "other.db", member)
    flipped = whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]
    others = [(tmp_path / name).read_bytes() for name in ("foreign", "unrelated", "other.db")]
    for content in (whole[:-100], flipped, b"", *others):
        bad.write_bytes(content)
        assert circle.refusal("backup", bad, "--restore", "--yes")["code"] == "bad_backup"
    assert circle.refusal("backup", good, "--restore")["code"] == "needs_confirmation"
    assert store.read_bytes() == before and not any(p.is_dir() for p in circle.home.iterdir())

    store.write_bytes(b"wreck" * 999)
    aside = circle("backup", good, "--restore", "--yes")["aside"]
    assert (tmp_path / aside / "circle.db").read_bytes() == b"wreck" * 999
    assert circle("doctor")["ok"] and circle("show", "/a")


KILLED = """
import os, sys
from circle_tui.cli import main
from circle_tui.services.upkeep import backups
backups._pack = lambda *_: os._exit(9)
sys.argv[1:] = ["--home", sys.argv[1], "backup", sys.argv[2]]
main()
"""


async def test_a_killed_backup_leaves_its_copy_where_the_next_one_and_erasing_remove_it(
    home, tmp_path
):
    await note(home, "/a.md", "A zanzibork.\n")
    file = tmp_path / "out" / "b.zip"
    for _twice in range(2):
        killed = await asyncio.create_subprocess_exec(sys.executable, "-c", KILLED, home.path, file)
        assert await killed.wait() == 9
        assert list(file.parent.iterdir()) == []
        assert len(list(home.path.glob(".circle-copy-*"))) == 1
    await erasing.here(home, await erasing.plan(home, text="zanzibork"))
    assert holders(tmp_path, "zanzibork") == set()


async def test_backups_side_by_side_and_to_another_disk(home, tmp_path, monkeypatch):
    await note(home, "/a.md")
    monkeypatch.setattr(Path, "rename", Mock(side_effect=OSError(errno.EXDEV, "Another disk")))
    files = [tmp_path / "a.zip", tmp_path / "b.zip"]
    assert await asyncio.gather(*(backups.back_up(home, file) for file in files)) == [1, 1]
    for file in files:
        assert file.stat().st_mode & 0o777 == 0o600
        assert (await restore(tmp_path / file.stem, file))[0].items == 1


def test_a_damaged_header_points_to_a_restore_that_works(circle, tmp_path):
    circle("mkdir", "/a")
    circle("backup", tmp_path / "b.zip")
    store = circle.home / "circle.db"
    for at in (0, 16, 47, 68):  # its first word, page size, schema format and application id
        sound = store.read_bytes()
        store.write_bytes(sound[:at] + b"\x77" + sound[at + 1 :])
        assert "circle backup FILE --restore" in circle.refusal("doctor", "--repair")["next"], at
        circle("backup", tmp_path / "b.zip", "--restore", "--yes")
        assert circle("show", "/a")
