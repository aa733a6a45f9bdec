import asyncio
import threading

from circle_tui.services import meaning
from circle_tui.services.meaning.models import Model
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


async def test_keys_do_not_wait_for_the_models(home, open_machine, models, using, monkeypatch):
    await note(home, "/garage.md", "the car")
    await note(home, "/dealer.md", "an automobile")
    await meaning.embed(home)
    go_on, load = threading.Event(), Model.__init__
    monkeypatch.setattr(Model, "__init__", lambda *how: go_on.wait(10) and load(*how))
    async with using(await open_machine("home")) as person:
        person.app.page.query_box.focus()
        await person.type("car")
        await person.press("enter")
        early = person.sees
        go_on.set()
        assert "garage" in early and "These match by words" in early and "dealer" not in early
        async with asyncio.timeout(20):
            while "dealer" not in person.sees:
                await asyncio.sleep(0.01)
