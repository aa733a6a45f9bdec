from circle_tui.services import meaning
from tests.meaning.conftest import models as models
from tests.support import note


async def test_typing_finds_words_and_enter_adds_meaning(home, models, using):
    await note(home, "/garage.md", "the car")
    await note(home, "/dealer.md", "an automobile")
    await meaning.embed(home)
    async with using(home) as person:
        person.app.page.query_box.focus()
        await person.type("car")
        assert "garage" in person.sees and "dealer" not in person.sees
        await person.press("enter")
        assert "garage" in person.sees and "dealer" in person.sees
