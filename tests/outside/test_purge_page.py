from contextlib import closing

from circle_tui.hub.server import Hub, running
from circle_tui.services.remote import modes, signin
from tests.hub.purging import PASSWORD, set_password
from tests.support import note, settle

NAME = "<i>me</i> {n}"


async def test_the_owner_confirms_a_purge(page, home, tmp_path):
    with closing(Hub(tmp_path / "hub")) as hub:
        token = hub.add_user(NAME)
        set_password(hub, NAME)
        async with running(hub) as url:
            await signin.connect(home, await signin.probe(home, url, token))
            await note(home, "/a.md")
            await settle(home)
            impact = await modes.impact(home)
            purge = await modes.go_local(home, impact)

            await page.goto(purge.url)
            shown = await page.inner_text("main")
            assert NAME in shown and f"{impact.told.personal_bytes:,} bytes" in shown
            await page.get_by_label("Password").fill("not the password")
            await page.keyboard.press("Enter")
            assert "wrong" in await page.get_by_role("alert").inner_text()

            await page.get_by_label("Password").fill(PASSWORD)
            await page.get_by_role("button", name="Erase for good").click()
            await page.get_by_role("heading", name="Confirmed").wait_for()
            assert (await modes.wait(home, purge)).stage == "done"
