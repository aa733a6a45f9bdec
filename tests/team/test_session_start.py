"""The kept copy of team memory, against a Hub on a socket."""

import asyncio
import stat
import sys

import pytest

from circle_tui.hub.server import running
from circle_tui.services.briefing import context
from circle_tui.services.remote import acts, signin, sync, team, tending
from tests.cli.conftest import Circle
from tests.support import edit
from tests.team.support import share, share_memory


@pytest.fixture
async def shared(us, hub, home):
    """Bob's memory, which `home` has loaded once."""
    memory = await share_memory(us.bob, "Tools", "Use pnpm.")
    home.tokens.throw_away = True  # so that another process finds the token
    async with running(hub) as url:
        await signin.connect(home, await signin.probe(home, url, hub.add_user("dee")))
        assert "Use pnpm." in await loaded(home)
        yield memory


async def loaded(home):
    return (await context.session(home, None)).text


async def test_unchanged_team_memory_needs_no_full_client(shared, home):
    command = ["-X", "importtime", "-m", "circle_tui", "--home", home.path, "context"]
    pipes = dict.fromkeys(["stdout", "stderr"], asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(sys.executable, *command, cwd=home.path, **pipes)
    text, imported = await process.communicate()
    assert text.decode() == await loaded(home) and b'author="bob"' in text
    assert b"httpx" not in imported and b"pydantic" not in imported
    assert stat.S_IMODE(home.team_copy.stat().st_mode) == 0o600


async def test_the_copy_follows_the_hub_and_goes_with_it(shared, us, home):
    home.team_copy.write_text('[["cut short')
    assert "Use pnpm." in await loaded(home)
    await edit(us.bob, shared.id, "Use yarn.")
    await sync.sync(us.bob)
    await share(us.bob, shared)
    assert "Use yarn." in await loaded(home)
    [held] = await team.memories(us.bob, "team")
    await acts.perform(us.bob, tending.withdraw(held))
    assert await loaded(home) == "" and "yarn" not in home.team_copy.read_text()
    await signin.disconnect(home)
    assert not home.team_copy.exists()


async def test_the_copy_is_not_used_once_the_hub_refuses(shared, home, tmp_path):
    await asyncio.to_thread(
        Circle(home.path), "hub", "user", "revoke", "dee", "--data", tmp_path / "hub"
    )
    text = await loaded(home)
    assert "does not accept this token" in text and "pnpm" not in text
