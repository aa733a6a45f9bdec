from circle_tui.services.knowledge import browse, entries
from tests.support import do


async def test_marking_an_entry_and_handing_over(home, using, project):
    new = await do(home, entries.add, "Ship refunds first.", project=project, layer="plan")
    old = await do(home, entries.add, "Ship coupons first.", project=project, confidence="low")
    async with using(home) as person:
        await person.type(f"/knowledge supersede {old.id}\n")
        await person.type("refunds\n\n")
        assert "Lifecycle: current → superseded" in person.sees
        assert (await browse.get(home, old.id)).lifecycle == "current"
        await person.type("y")
        assert (await browse.get(home, old.id)).successor == new.id
        for text in (
            "» superseded · Ship coupons",
            "Superseded by “Ship refunds",
            "Confidence: low",
        ):
            assert text in person.sees
        await person.type("M\ny")
        assert (await browse.get(home, old.id)).lifecycle == "current"

        await person.type("/catalog\n")
        assert "- Ship refunds first. [plan, unverified" in person.sees
        await person.type("\x1b/handoff Half done\n")
        await person.type("\x13")
        assert "The full material of this handoff" in person.sees
        await person.type("y")
        assert all(text in person.app.clipboard for text in ("Half done", "Ship refunds first."))
