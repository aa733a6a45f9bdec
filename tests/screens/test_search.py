from tests.support import note

BOOK = "# Book\n\n" + "Some filler.\n\n" * 200 + "## Feeding\n\nThe walrus eats clams.\n\n"


async def test_a_hit_opens_at_its_section_and_results_say_what_they_are(home, using):
    await note(home, "/book.md", BOOK + "## Later\n\n" + "More filler.\n\n" * 50)
    await note(home, "/day.md", "---\nlayer: log\nlifecycle: stale\n---\nwalrus walrus walrus\n")
    async with using(home) as person:
        await person.type("swalrsu\n")
        assert "Searched for “walrus” instead." in person.sees and "stale · day" in person.sees
        await person.type("o")
        assert "personal · Book § Feeding" in person.sees and "log · stale · day" in person.sees
        assert "More filler." in person.sees and "Some filler." not in person.sees
        await person.matches_picture()
        await person.type("\x1b")
        assert "instead" not in person.sees
