import asyncio
import sqlite3
import stat
import sys
from contextlib import closing

import pytest

from circle_tui.errors import CircleError
from circle_tui.services.home import generation, open_home
from circle_tui.services.knowledge import browse, search
from circle_tui.services.upkeep import doctor
from circle_tui.store.schema import APPLICATION_ID
from tests.support import note, paths

WRITER = """
import asyncio, pathlib, sys
from circle_tui.services import changes; from circle_tui.services.knowledge import entries
from circle_tui.services.home import open_home

async def main(path, name):
    sys.stdin.readline()
    async with open_home(pathlib.Path(path)) as home:
        for n in range(25):
            await changes.apply(home, await entries.add(home, f"{name} {n}", folder=f"/a/b{n}"))

print(flush=True)
asyncio.run(main(*sys.argv[1:]))
"""


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


async def test_the_file_is_private_and_durable(home):
    await note(home, "/a.md")
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in home.path.iterdir()} == {0o600}
    pragmas = ("journal_mode", "synchronous", "application_id")
    values = await home.store.write(lambda db: [db.value(f"PRAGMA {name}") for name in pragmas])
    assert values == ["wal", 2, APPLICATION_ID]


@pytest.mark.parametrize("case", ["newer", "foreign", "text"])
async def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path, case):
    file = tmp_path / "circle.db"
    if case == "newer":
        async with open_home(tmp_path):
            pass
        sql(file, "PRAGMA user_version = 999")
    elif case == "foreign":
        sql(file, "CREATE TABLE theirs (x)")
    else:
        file.write_text("my shopping list, which is long enough to be read as a header" * 5)
    before = file.read_bytes()
    with pytest.raises(CircleError) as refusal:
        async with open_home(tmp_path):
            pass
    assert refusal.value.code == ("newer_store" if case == "newer" else "foreign_store")
    assert file.read_bytes() == before


async def test_a_running_circle_stops_once_a_newer_one_has_rebuilt_the_index(home):
    sql(home.store.path, "UPDATE facts SET value = '999' WHERE name = 'index_version'")
    for use in (home.store.read, home.store.write):
        with pytest.raises(CircleError, match="newer Circle"):
            await use(lambda db: db.touch())


async def test_a_home_that_cannot_be_made_says_why(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CircleError, match="Not a directory"):
        async with open_home(tmp_path / "file" / "home"):
            pass


async def test_four_processes_create_and_fill_one_home_at_once(tmp_path):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    writers = [
        await asyncio.create_subprocess_exec(
            sys.executable, "-c", WRITER, tmp_path / "h", name, **pipes
        )
        for name in "wxyz"
    ]
    for writer in writers:
        await writer.stdout.readline()
    await asyncio.gather(*(writer.communicate(b"go\n") for writer in writers))
    assert [writer.returncode for writer in writers] == [0] * 4
    async with open_home(tmp_path / "h") as home:
        kinds = [item.kind for item in await browse.ls(home, recursive=True)]
        assert (kinds.count("entry"), kinds.count("folder")) == (100, 26)
        assert await doctor.examine(home) == []


async def test_another_writer_shows_in_the_generation(home):
    before = await generation(home)
    async with open_home(home.path) as other:
        await note(other, "/a.md")
    assert await generation(home) > before


async def test_the_index_is_made_again_from_the_objects(home):
    await note(home, "/a/b.md", "walrus")
    sql(home.store.path, "DELETE FROM items WHERE kind = 'note'")
    assert "--rebuild" in (await doctor.examine(home))[0]
    await doctor.rebuild(home)
    assert await doctor.examine(home) == []
    assert [hit.item.path for hit in (await search.search(home, "walrus")).hits] == ["/a/b.md"]


async def test_an_index_of_an_older_layout_is_rebuilt_on_opening(home):
    await note(home, "/a/b.md")
    sql(home.store.path, "DROP TABLE folders")
    sql(home.store.path, "UPDATE facts SET value = '0' WHERE name = 'index_version'")
    async with open_home(home.path) as reopened:
        assert await paths(reopened) == ["/a", "/a/b.md"]


async def test_doctor_finds_a_damaged_object(home):
    await note(home, "/a.md")
    sql(home.store.path, "UPDATE objects SET data = x'00' WHERE kind = 'bytes'")
    [problem] = await doctor.examine(home)
    assert "damaged" in problem
