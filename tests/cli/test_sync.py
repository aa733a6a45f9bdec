"""The advice that the sync commands print can be followed."""

import asyncio
import json
import re
from contextlib import closing

import pytest

from circle_tui.hub.server import Hub, running
from tests.cli.conftest import Circle
from tests.sync.processes import Processes


@pytest.fixture
async def served(tmp_path):
    with closing(Hub(tmp_path / "hub")) as hub:
        async with running(hub) as url:
            yield url, hub.add_user("me")


async def test_two_folders_of_one_name_each_show_their_remedy(served, tmp_path):
    def play(url, token):
        a, b = Circle(tmp_path / "a"), Circle(tmp_path / "b")
        for home, folder in ((a, "/x"), (b, "/y")):
            home("new", f"{folder}/n.md", "--file", "-", input=folder)
            home("connect", url, "--token-stdin", "--yes", input=token)
            home("sync")
        a("mv", "/x", "/z")
        b("mv", "/y", "/z")
        assert [home("sync")["state"] for home in (a, b)] == ["synced", "conflicts"]
        first, second = re.findall(r"`circle (resolve \S+ --merged)`", b.run("conflicts").stdout)
        assert first != second
        b(*first.split())
        assert [home("sync")["state"] for home in (b, a)] == ["synced"] * 2
        texts = [a("show", f"{folder['path'].rstrip('/')}/n.md")["text"] for folder in a("ls", "/")]
        assert sorted(texts) == ["/x", "/y"]

    await asyncio.to_thread(play, *served)


async def test_a_wrong_token_at_connect_is_not_sent_on_to_login(served, circle):
    words = "connect", served[0], "--token-stdin", "--yes"
    error = await asyncio.to_thread(circle.refusal, *words, input="wrong")
    assert error["code"] == "login_required" and "admin" in error["next"]


async def test_the_watcher_does_not_ask_for_a_sync(served, circle):
    url, token = served
    await asyncio.to_thread(circle, "connect", url, "--token-stdin", "--yes", input=token)
    async with Processes() as processes:
        watcher = await processes.start("--home", circle.home, "sync", "--watch", "--json")
        told = json.loads(await watcher.stdout.readline())
    assert (told["state"], told["next"]) == ("pending", "This syncs by itself.")
