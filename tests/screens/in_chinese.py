"""Pictures in Chinese. test_chinese.py runs this file, in a process of its own."""

from circle_tui.services import demo_work
from tests.screens.test_pictures import SIZES

# Each picture's keys go on from the picture before.
PAGES = {
    "knowledge": "/knowledge list /Facts\n",
    "memory": "2",
    "workflows": "3",
    "sessions": "4\n",
    "review": "\x1b5",
    "sync": "6",
    "conflict": "8\n",
    "help": "?",
}


@SIZES
async def test_zh(machines, using, size):
    await demo_work.furnish(machines[0])
    async with using(machines[0], size) as person:
        for name, typed in PAGES.items():
            await person.type(typed)
            await person.matches_picture(name)
        assert "全局" in person.sees or "本页" in person.sees
