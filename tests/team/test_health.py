import httpx

from circle_tui.services import failures
from circle_tui.services.upkeep import health
from tests.team.support import share_memory


async def test_team_memory_degrades_with_the_hub_and_nothing_is_logged(us):
    async def state():
        parts = (await health.check(us.cy, None)).parts
        return next(part.state for part in parts if part.name == "team_memory")

    def offline(request):
        raise httpx.ConnectError("no route")

    assert await state() == "without_input"
    await share_memory(us.bob, "Tools", "Use pnpm.")
    assert await state() == "active"
    us.cy.world = us.cy.world._replace(transport=httpx.MockTransport(offline))
    assert await state() == "degraded"
    assert not failures.read(us.cy.path).totals
