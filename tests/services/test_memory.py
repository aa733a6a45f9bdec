import pytest

from circle_tui.errors import CircleError
from circle_tui.services import changes
from circle_tui.services.knowledge import edits, memory
from tests.support import do, edit, remember


async def test_the_same_words_are_remembered_once(home):
    for n in range(3):
        await remember(home, f"Tools {n}", "We use pnpm" + "\r\n" * n)
    assert [item.path for item in (await memory.personal(home)).items] == ["/memory/Tools 0"]


async def test_a_title_may_hold_anything_printable(home):
    made = await remember(home, "[/b] CI/CD", "text")
    for ref in (made.id, "[/b] CI/CD", "/memory/[/b] CI/CD"):
        assert (await memory.get(home, ref)).id == made.id


async def test_past_the_count_it_can_be_saved_disabled(home):
    for n in range(20):
        await remember(home, f"m{n}", f"text {n}")
    change = await memory.add(home, "extra", "more")
    with pytest.raises(CircleError, match="At most 20"):
        await changes.apply(home, change)
    assert (await changes.apply(home, memory.disabled(change))).status == "disabled"
    with pytest.raises(CircleError, match="At most 20"):
        await do(home, memory.switch, "extra", enabled=True)
    await do(home, memory.switch, "m0", enabled=False)
    assert (await do(home, memory.switch, "extra", enabled=True)).status == "enabled"


async def test_the_byte_limits_are_exact(home):
    with pytest.raises(CircleError, match="24,003 bytes, and the limit is 24,000"):
        await remember(home, "a", "备" * 8001, enabled=False)
    await remember(home, "a", "备" * 8000)
    room = 24_000 - 2 * len("a/memory")
    await remember(home, "b", "x" * room)
    assert sum((await memory.personal(home)).weights.values()) == 48_000
    with pytest.raises(CircleError, match="48,001 bytes"):
        await edit(home, "/memory/b", "x" * (room + 1))
    with pytest.raises(CircleError, match="48,002 bytes"):
        await do(home, edits.rename, "/memory", "memory2")
