from circle_tui.services.briefing.context import session
from tests.support import remember, repository, settle


async def test_project_memory_follows_its_repository_to_another_machine(pair, tmp_path):
    a, b = pair
    here = repository(tmp_path / "here", "git@github.com:acme/shop.git")
    there = repository(tmp_path / "there", "https://github.com/acme/shop")
    await remember(a, "Tools", "Use pnpm.", project=here)
    await remember(b, "Tests", "Test first.", project=there)
    assert await settle(a, b) == ["synced", "synced"]
    text = (await session(b, there)).text
    assert "Use pnpm." in text
    assert "Test first." in text
    assert (await session(a, here)).text == text
    assert (await session(b, tmp_path)).text == ""
