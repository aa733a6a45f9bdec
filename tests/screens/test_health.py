import pytest

from circle_tui.screens.pages import health
from circle_tui.services import failures
from circle_tui.services.skills import packs
from tests.services.test_lint import plant
from tests.support import text_of


@pytest.fixture
async def planted(home, steady_ids, monkeypatch):
    monkeypatch.setattr(health, "PATIENCE_SECONDS", 20)
    monkeypatch.setenv("CIRCLE_MEANING", "off")
    await plant(home)
    failures.record(home.path, "catalog", OSError("No space left on device"))
    return home


async def test_findings_are_fixed_and_a_procedure_is_promoted(planted, using):
    async with using(planted) as person:
        await person.type("/health\n")
        await person.matches_picture()
        await person.type("cnnn")
        assert not failures.read(planted.path).totals
        await person.matches_picture()
        await person.type("fn")
        assert "[[Rollbak plan]]" in await text_of(planted, "/Ops/Deploy.md")
        await person.type("fy")
        assert "[[Rollback plan]]" in await text_of(planted, "/Ops/Deploy.md")
        assert "Broken links" not in person.sees
        await person.type("nf")
        await person.matches_picture()
        await person.type("n/failed\n")
        assert "It worked in 1 of 3 sessions." in person.sees
        assert "Ready to be a skill" not in person.sees


async def test_narrow(planted, using):
    async with using(planted, size=(80, 24)) as person:
        await person.type("/health\n")
        await person.matches_picture()
        await person.type("nnnnn")
        await person.matches_picture()
        await person.type("fy")
        assert len(await packs.listing(planted)) == 1
        await person.type("\n")
        assert "to look at" not in person.sees
        await person.type("o")
        assert person.app.page.NAME == "knowledge list"
