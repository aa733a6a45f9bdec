import json

from circle_tui.services import settings
from circle_tui.services.background import jobs
from circle_tui.services.knowledge import entries
from circle_tui.services.review import proposals
from tests.learning.support import learner
from tests.scripted_agent import scripted
from tests.support import do
from tests.team.support import disagree, gather


async def test_a_dream_asks_to_switch_learning_on(home, using, tmp_path):
    await do(home, entries.add, "CI was red today.")
    retire = {"type": "retire", "ids": ["e1"], "reason": "About one day."}
    agent = await scripted(home, tmp_path, "ada", [json.dumps({"findings": [retire]})])
    async with using(home, (80, 24)) as person:
        await person.type("/learning ada\n")
        await person.matches_picture()
        await person.type("n/dream\n\x1b")
        assert "Learning is off." in person.sees and await jobs.latest(home) == []
        await person.type("/dream\n")
        await person.click_on("On, with ada")
        await person.type("y/review\n")
        await person.comes_to_see("CI was red today.")
        await person.type("\n")
        await person.comes_to_see("One-off: About one day.")
        await person.type("/learning off\n")
    assert len(agent.prompts) == 1 and not settings.load(home.path).learning_agent


async def test_an_admin_has_a_ruling_drafted(open_machine, hub, using):
    us = await gather(open_machine, hub)
    await disagree(us)
    draft = {"outcome": "both_stand", "note": "Two regions."}
    await learner(us.ann, [json.dumps(draft), json.dumps({"agrees": True, "why": "It fits."})])
    async with using(us.ann) as person:
        await person.type("/team draft\n\n/review\n")
        await person.comes_to_see("The checking agent agrees")
        assert "Two regions." in person.sees
    assert await proposals.count(us.ann) == 1
