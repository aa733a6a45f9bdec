"""What any released Circle stored still opens whole."""

import gzip
import json
import shutil
from contextlib import closing

import pytest

from circle_tui.hub.server import Hub
from circle_tui.services.knowledge import search
from circle_tui.services.remote import team
from circle_tui.services.skills import packs
from circle_tui.services.upkeep import doctor
from tests.stored.__main__ import main
from tests.stored.contents import FROZEN, contents, items, records
from tests.support import connect, settle

each_frozen = pytest.mark.parametrize(
    "frozen", sorted(FROZEN.iterdir()), ids=lambda path: path.name
)


def thaw(file, folder):
    folder.mkdir(mode=0o700)
    (folder / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    return folder


def expected(frozen):
    return json.loads((frozen / "contents.json").read_text(encoding="utf-8"))


@each_frozen
async def test_a_home(frozen, tmp_path, open_machine):
    thaw(frozen / "circle.db.gz", tmp_path / "old")
    for file in frozen.glob("*.toml"):
        shutil.copy(file, tmp_path / "old")
    home = await open_machine("old")
    held = await contents(home) | await records(home)
    assert {name: held[name] for name in expected(frozen)} == expected(frozen)
    assert await doctor.examine(home) == []
    assert (await search.search(home, "备份")).hits[0].item.title == "数据库备份"


@each_frozen
async def test_a_hub(frozen, tmp_path, home):
    with closing(Hub(thaw(frozen / "hub.sqlite3.gz", tmp_path / "hub"))) as hub:
        await connect(home, hub, hub.add_token("demo"))
        assert await settle(home) == ["conflicts"]
        sent = {id: item for id, item in expected(frozen)["items"].items() if "Unsent" not in item}
        assert await items(home) == sent
        assert [memory.title for memory in await team.memories(home, "team")] == ["Commits"]
        await packs.refresh(home)
        plan = await packs.plan_install(home, "meeting-actions", tmp_path / "skills")
        assert [file.path for file in plan.files] == expected(frozen)["packs"]["meeting-actions"]


async def test_what_would_be_frozen_today(tmp_path, open_machine, home):
    await main(frozen := tmp_path / "frozen")
    assert all(expected(frozen).values())
    await test_a_home(frozen, tmp_path, open_machine)
    await test_a_hub(frozen, tmp_path, home)
