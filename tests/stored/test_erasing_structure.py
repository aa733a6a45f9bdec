"""Erasing a word that Circle itself uses changes only what people wrote."""

import pytest

from circle_tui.checks import excerpts
from circle_tui.services.drafts import Draft, Drafts
from circle_tui.services.knowledge import edits, entries
from circle_tui.services.review import proposals
from circle_tui.services.upkeep import doctor
from circle_tui.store import items, jobs
from tests.stored.test_erasing import WORD, erase
from tests.stored.traces import holders
from tests.support import do, note, text_of

OWN = "tags text circle layer personal confidence high observation discuss completed repository 123"


async def test_names_codes_and_numbers_of_circles_own_stay(home):
    marked = {"tags": ["x"], "layer": "personal", "confidence": "high", "everywhere": True}
    entry = await do(home, entries.add, "Walruses swim", **marked)
    await proposals.propose(home, "claude", await entries.add(home, "Seals dive", **marked))
    await proposals.propose(home, "claude", await edits.new_note(home, "/p.md", "Harmless."))
    excerpt = excerpts.written(excerpts.Provenance("a.py", "h/shop"), "A = 1")
    await note(home, "/excerpt.txt", excerpt)
    given = {"plan": {"mode": "discuss"}, "session": 123, "text": "Harmless", "rev": "1234" * 16}
    outcome = {"receipt": ["completed", "Done"]}
    job = await home.store.write(jobs.add, 1, "group", "k", "Walk", given)
    await home.store.write(jobs.settle, job.id, "turn", outcome)
    drafts, draft = Drafts(home.path), Draft("d", 1230.5, "about", "Edit", "", ["Typed"], [""])
    drafts.put(draft)
    await drafts.flush()
    before = await home.store.read(items.by_id, entry.id)

    await note(home, "/words.md", OWN)
    for word in OWN.split():
        await erase(home, text=word)
        assert await home.store.read(items.by_id, entry.id) == before, word
        assert await home.store.read(jobs.get, job.id) == job, word
        assert await home.store.read(jobs.outcomes, job.id) == {"turn": outcome}, word
        assert await text_of(home, "/excerpt.txt") == excerpt, word
        assert [each[:7] for each in await drafts.kept()] == [draft[:7]], word
        assert await proposals.count(home) == 2, word
    assert set((await text_of(home, "/words.md")).split()) == {"[erased]"}
    assert await doctor.examine(home) == []


@pytest.mark.parametrize("said", [{"applies": {WORD: "x"}}, {"tags": [WORD]}])
async def test_names_that_the_person_gave_are_their_text(home, said):
    await do(home, entries.add, "Walruses swim", everywhere=True, **said)
    await proposals.propose(home, "claude", await entries.add(home, "Seals dive", **said))
    await proposals.propose(home, "claude", await edits.new_note(home, "/p.md", f'{{"{WORD}": 1}}'))
    await erase(home, text=WORD)
    assert holders(home.path, WORD) == set()
