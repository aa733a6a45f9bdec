import pytest

from circle_tui.services.knowledge import entries, memory
from circle_tui.services.review import proposals
from tests.support import all_heads, note, remember, settle, text_of


@pytest.mark.parametrize("shown_again", [False, True])
async def test_proposals_wait_across_a_first_sync_that_reissues_ids(strangers, shown_again):
    a, b = strangers
    for home in strangers:
        await note(home, "/docs/a.md", "The port is 8443.\n")
    await remember(a, "Tabs", "Use spaces.")
    await remember(b, "Tools", "Use npm.")
    planned = [
        await entries.add(b, "Port", folder="/docs/new", source="/docs/a.md", quote="port is 8443"),
        await memory.write(b, "Tools", "Use pnpm."),
    ]
    shown = [await proposals.propose(b, "scout", change) for change in planned]
    assert await settle(a, b) == ["synced", "synced"]
    assert await text_of(a, "/memory/Tools") == "Use npm."
    if shown_again:
        shown = [await proposals.get(b, proposal.waiting.id) for proposal in shown]
    entry, _memory = [await proposals.approve(b, proposal) for proposal in shown]
    assert (entry.path, entry.status) == ("/docs/new", "verified")
    assert await settle(b, a) == ["synced", "synced"]
    assert await text_of(a, "/memory/Tools") == "Use pnpm."
    assert await all_heads(a) == await all_heads(b)
