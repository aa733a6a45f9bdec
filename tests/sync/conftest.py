from contextlib import closing

import pytest

from circle_tui.hub.server import Hub
from tests.support import connect, settle


@pytest.fixture
def hub(tmp_path):
    with closing(Hub(tmp_path / "hub")) as hub:
        yield hub


@pytest.fixture
def token(hub):
    return hub.add_user("me")


@pytest.fixture
async def strangers(open_machine, hub, token):
    """Two homes bound to one account, which have not synced yet."""
    homes = await open_machine("a"), await open_machine("b")
    for home in homes:
        await connect(home, hub, token)
    return homes


@pytest.fixture
async def pair(strangers):
    await settle(*strangers)
    return strangers
