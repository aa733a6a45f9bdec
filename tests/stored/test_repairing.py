"""Damage is made by changing bytes of the closed file."""

import gzip
from pathlib import Path

import pytest

from circle_tui.format.objects import blob
from circle_tui.services.knowledge import browse, search
from circle_tui.services.upkeep import doctor, repairing
from circle_tui.store.db import Db
from tests.support import all_heads, edit, note, paths, settle, text_of


async def flip(home, found, at=None):
    """One bit of `found`, wherever it is in the file."""
    await home.store.scrub()
    await home.store.close()
    at = len(found) // 2 if at is None else at
    content = home.store.path.read_bytes()
    assert found in content
    wrong = found[:at] + bytes([found[at] ^ 1]) + found[at + 1 :]
    home.store.path.write_bytes(content.replace(found, wrong))


async def flip_object(home, id):
    sql = "SELECT data FROM objects WHERE id = ?"
    await flip(home, await home.store.read(Db.value, sql, bytes.fromhex(id)))


async def wreck_page(home, name):
    root = await home.store.read(
        Db.value, "SELECT rootpage FROM sqlite_schema WHERE name = ?", name
    )
    await home.store.close()
    with home.store.path.open("r+b") as file:
        file.seek((root - 1) * 4096)
        file.write(b"\xff" * 64)


async def test_objects_come_again_from_the_hub(pair):
    a, b = pair
    first = await note(a, "/a.md", "walrus one\n")
    await edit(a, "/a.md", "walrus two\n")
    await settle(a, b)
    await flip_object(a, first.revision)
    await flip_object(a, blob(b"walrus two\n").id)
    problems = await doctor.examine(a)
    assert len(problems) == 2 and all("/a.md" in p and "The Hub has it" in p for p in problems)
    mended = await repairing.mend(a)
    assert "2 objects" in mended.done[0] and not mended.left
    assert await doctor.examine(a) == [] and await text_of(a, "/a.md") == "walrus two\n"
    assert len(await browse.history(a, "/a.md")) == 2


async def test_unsent_damage_is_named_and_can_be_given_up(pair):
    a, b = pair
    await note(a, "/a.md", "sent\n")
    await settle(a, b)
    unsent = await edit(a, "/a.md", "unsent\n")
    await note(a, "/new/b.md", "whole\n")
    await note(a, "/c.md", "lost whole\n")
    for id in (unsent.revision, (await browse.get(a, "/new")).revision, blob(b"lost whole\n").id):
        await flip_object(a, id)
    left = (await repairing.mend(a)).left
    assert len(left) == 3 and all("No Hub" in line for line in left)
    assert all(f"of {path} " in "".join(left) for path in ("/a.md", "/new", "/c.md"))
    await repairing.give_up(a)
    assert await doctor.examine(a) == [] and await settle(a, b) == ["synced", "synced"]
    assert await paths(b) == ["/a.md", "/new", "/new/b.md"]
    assert await text_of(a, "/a.md") == "sent\n"


async def test_a_changed_word_of_the_full_text_index(home):
    await note(home, "/a.md", "zebra quokka\n")
    sql = "SELECT block FROM words_data WHERE instr(block, CAST('quokka' AS BLOB))"
    block = await home.store.read(Db.value, sql)
    await flip(home, block, block.index(b"quokka") + 3)
    assert "index" in (await doctor.examine(home))[0]
    assert (await repairing.mend(home)).done
    assert await doctor.examine(home) == [] and (await search.search(home, "quokka")).hits


@pytest.mark.parametrize("name", ["words_data", "items_live", "heads", "objects"])
async def test_a_wrecked_page(pair, name):
    a, b = pair
    await note(a, "/f/a.md", "walrus\n")
    await settle(a, b)
    await wreck_page(a, name)
    assert await doctor.examine(a)
    await a.store.close()
    assert "kept in" in (await repairing.mend_file(a.path))[0]
    assert not (await repairing.mend(a)).left
    assert await doctor.examine(a) == [] and await settle(a, b) == ["synced", "synced"]
    assert await all_heads(a) == await all_heads(b) and (await search.search(a, "walrus")).hits


@pytest.mark.parametrize(
    "found", [b"CREATE TABLE objects", b"revisions TEXT", b"shown TEXT", b"held INTEGER"]
)
async def test_a_changed_definition_of_a_table(home, found):
    await note(home, "/f/a.md")
    await flip(home, found, 2)
    assert "damaged" in (await doctor.examine(home))[0]
    await home.store.close()
    assert len(await repairing.mend_file(home.path)) == 1  # no table lost rows
    assert await doctor.examine(home) == [] and await paths(home) == ["/f", "/f/a.md"]


async def test_tables_that_an_older_store_never_had_are_no_loss(tmp_path):
    frozen = Path(__file__).parents[2] / "fixtures/stored/0.1.0/circle.db.gz"
    content = gzip.decompress(frozen.read_bytes())
    (tmp_path / "circle.db").write_bytes(content.replace(b"revisions TEXT", b"rewisions TEXT"))
    [told] = await repairing.mend_file(tmp_path)
    assert "made again" in told


def test_a_changed_name_of_a_column_is_called_damage(circle):
    circle("add", "Walruses sleep afloat")
    store = circle.home / "circle.db"
    store.write_bytes(store.read_bytes().replace(b", value TEXT", b", valud TEXT"))
    assert "--repair" in circle.refusal("search", "afloat")["next"]
    circle("doctor", "--repair")
    assert "Walruses sleep" in circle.run("search", "afloat").output


def test_the_command(circle):
    circle("add", "Walruses sleep afloat")
    store = circle.home / "circle.db"
    store.write_bytes(store.read_bytes().replace(b"Walruses sleep", b"Walruses sheep"))
    assert "--repair" in circle.refusal("doctor")["next"]
    assert set(circle("doctor", "--repair")) == {"ok", "home", "parts", "failures"}
    assert "Walruses sleep" in circle.run("search", "afloat").output
