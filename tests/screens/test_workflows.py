from pathlib import Path

import pytest

from circle_tui.services.remote import sync
from circle_tui.services.skills import packs, runs
from tests.support import write_files

SKILL = (
    "---\nname: tidy\ndescription: Tidy a module before review.\n---\n# Tidy\n\nSort the imports.\n"
)
NOTES = (
    "## Billing\n- [ ] Ann ships the fix by Friday\n\n## Hiring\nNo news.\n\n## Office\nQuiet.\n"
)


@pytest.fixture
def skill(project):
    return write_files(project / "tidy", {"SKILL.md": SKILL, "references/order.md": "By name.\n"})


async def test_a_skill_is_added_published_and_installed_on_another_home(machines, using, skill):
    async with using(machines[0]) as person:
        await person.type("3atidy\nyp\ny")
        assert "published for your devices" in person.sees
        await person.matches_picture()
    await sync.sync(machines[0])
    await sync.sync(machines[1])
    installed = Path.home() / ".claude" / "skills" / "tidy"
    async with using(machines[1]) as person:
        await person.type("3t")
        await person.comes_to_see("Not installed")
        await person.type("i\n")
        assert "+ references/order.md" in person.sees and not installed.exists()
        await person.type("y")
        assert "✓ Available" in person.sees
    assert (installed / "SKILL.md").read_text() == SKILL
    assert (installed / "references" / "order.md").read_text() == "By name.\n"


async def test_a_new_version_shows_its_diff_and_an_old_one_can_be_pinned(home, using, skill):
    async with using(home) as person:
        await person.type("/workflow add tidy\nyi\ny")
        (skill / "SKILL.md").write_text(SKILL.replace("Sort", "Group"))
        await person.type("atidy\nyi\n")
        assert "- Sort the imports." in person.sees and "+ Group the imports." in person.sees
        await person.type("nvjj\n")
        assert "0.1.0 (pinned)" in person.sees
        await person.type(" y")
        assert (await packs.get(home, "tidy")).status == "disabled"
        await person.type("dy")
    assert await packs.listing(home) == []


async def test_a_skill_of_the_same_name_is_not_replaced_silently(home, using, skill):
    theirs = write_files(Path.home() / ".claude/skills/tidy", {"SKILL.md": "Mine.\n"})
    async with using(home) as person:
        await person.type("/workflow add tidy\nyi\n")
        assert "Circle did not put there" in person.sees
        await person.type("n")
    assert (theirs / "SKILL.md").read_text() == "Mine.\n"


async def test_a_run_is_started_followed_ended_and_deleted(home, using, project):
    (project / "notes.md").write_text(NOTES)
    action = {"task": "Ship it", "said": "Ann ships the fix", "owner": "Bob", "due": "by Friday"}
    quotes = [{"address": "item:1", "text": "Ann ships the fix"}]
    items = [
        {"item": "1", "answer": {"actions": [action]}, "quotes": quotes},
        {"item": "2", "answer": {"actions": []}},
        {"item": "3", "skip": "Nothing was decided."},
    ]
    async with using(home) as person:
        await person.type("/workflow add meeting-actions\nyrnotes.md\x13")
        assert "Left: 1, 2, 3" in person.sees
        assert (await runs.submit(home, 1, {"items": items}, "agent"))["accepted"]
        await person.comes_to_see("violation")
        await person.matches_picture()
        await person.type("xy")
        assert (await runs.get(home, 1)).counts["rejected"] == 1
        await person.type("dy")
    assert await runs.listing(home) == []


@pytest.mark.parametrize(
    "typed", ["", "r", "i", "i\n", "a"], ids=["requirements", "run", "where", "install", "add"]
)
async def test_picture(home, using, typed):
    async with using(home) as person:
        await person.type("/workflow add meeting-actions\ny" + typed)
        await person.matches_picture()


async def test_with_no_packs(home, using):
    async with using(home, size=(80, 24)) as person:
        await person.type("3")
        await person.matches_picture()
