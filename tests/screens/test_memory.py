from circle_tui.format.memory import MAX_ENABLED
from circle_tui.services.knowledge import memory
from tests.support import remember, text_of


async def test_a_memory_is_written_edited_switched_and_deleted(home, using):
    async with using(home) as person:
        await person.type("/memory write Tools\n\nUse pnpm.\x13y")
        await person.type("/memory edit Tools\nAlways: \x13y")
        assert await text_of(home, "/memory/Tools") == "Always: Use pnpm."
        await person.type("/memory disable Tools\ny")
        assert (await memory.get(home, "Tools")).status == "disabled"
        await person.type(" y")
        assert (await memory.get(home, "Tools")).status == "enabled"
        await person.type("/memory delete\ny")
    assert (await memory.personal(home)).items == []


async def test_past_the_limit_it_can_be_saved_disabled(home, using):
    for n in range(MAX_ENABLED):
        await remember(home, f"m{n}", f"text {n}")
    async with using(home) as person:
        await person.type("2nOne more\nText.\x13y")
        assert "Save it disabled?" in person.sees and str(MAX_ENABLED) in person.sees
        await person.matches_picture()
        await person.type("y")
    assert (await memory.get(home, "One more")).status == "disabled"
