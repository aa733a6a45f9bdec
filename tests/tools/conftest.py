from contextlib import asynccontextmanager

import pytest
from mcp import Client
from mcp_types import Implementation

from circle_tui.tools.server import build
from tests.support import repository, write_files


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@pytest.fixture
def project(tmp_path):
    return write_files(repository(tmp_path / "shop"), {"app.py": "RETRIES = 3\n"})


@pytest.fixture
def agent_on(home, project):
    """`async with agent_on() as agent`: a real client of the server, in this process."""

    @asynccontextmanager
    async def connected(**options):
        info = Implementation(name="scout", version="1")
        async with Client(build(home, project), client_info=info, **options) as client:
            yield Agent(client)

    return connected
