from circle_tui.services.knowledge import lifecycle
from circle_tui.services.remote import acts, sharing, sync, team
from tests.support import do
from tests.team.support import fact
from tests.team.test_home import refusal


async def test_what_is_not_current_reaches_no_teammate_as_sound(us):
    entry = await fact(us.bob, "Port 8080")
    await do(us.bob, lifecycle.mark, entry.id, "retracted", reason="Misread.", correction="8443.")
    await sync.sync(us.bob)
    await acts.perform(us.bob, await sharing.grant(us.bob, "/Facts", None, open=True))
    [found], _more = await team.search(us.ann, "port", "shared")
    [[seen]] = [page async for page in team.browse(us.ann, "shared") if page]
    for remote in (found, seen, await team.read(us.ann, found.address)):
        assert remote.caveat == "retracted: Misread.; correction: 8443."
    assert (await refusal(sharing.share(us.bob, entry.id))).code == "not_current"
