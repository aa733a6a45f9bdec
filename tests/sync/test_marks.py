from circle_tui.services.briefing import context
from circle_tui.services.knowledge import browse, conflicts, entries, lifecycle
from circle_tui.services.remote import sync
from tests.support import do, settle


async def test_marks_sync_and_follow_a_successor_that_joins_its_twin(strangers):
    a, b = strangers
    theirs = await do(a, entries.add, "Port 8443.")
    await sync.sync(a)
    old = await do(b, entries.add, "Port 8080.")
    await do(b, entries.add, "Port 8443.", supersedes=old.id)
    await settle(b, a)
    for home in strangers:
        assert (await browse.get(home, old.id)).successor == theirs.id
        assert "8080" not in (await context.session(home, None, team=context.TeamMemory())).text


async def test_two_devices_that_mark_one_entry_differently_see_both(pair):
    a, b = pair
    item = await do(a, entries.add, "Port 8080.")
    await settle(a, b)
    await do(a, lifecycle.mark, item.id, "stale")
    await do(b, lifecycle.mark, item.id, confidence="high")
    await settle(a, b)
    conflict = await conflicts.get(a, item.id)
    assert conflict.marks == [("Lifecycle: current → stale",), ("Confidence: high",)]
    assert not conflict.clean
    assert not (await context.session(a, None, team=context.TeamMemory())).layers
    assert (await do(a, conflicts.keep, conflict.item, 1)).lifecycle == "stale"
