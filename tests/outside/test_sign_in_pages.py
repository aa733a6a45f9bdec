"""The Hub's pages in a real browser. Each test leaves its pictures in its temporary folder."""

import asyncio
import json
import sys
from contextlib import closing

import pytest

from circle_tui.errors import CircleError
from circle_tui.hub.server import Hub, running
from circle_tui.services.remote import signin, sync
from tests.hub.visitor import PASSWORD, with_password


@pytest.fixture
async def url(tmp_path):
    with closing(Hub(tmp_path / "hub")) as hub:
        with_password(hub, "ann")
        async with running(hub) as url:
            yield url


async def sign_in(page, password=PASSWORD):
    await page.get_by_label("Name").fill("ann")
    await page.get_by_label("Password").fill(password)
    async with page.expect_navigation():
        await page.keyboard.press("Enter")


async def press(page, label):
    async with page.expect_navigation():
        await page.get_by_role("button", name=label).click()


async def test_circle_connect_opens_the_browser_and_ends_connected(
    page, url, home, tmp_path, monkeypatch
):
    told = tmp_path / "told"
    opener = tmp_path / "opener"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{told}.new" && mv "{told}.new" "{told}"\n')
    opener.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(opener))
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "circle_tui", "--home", home.path),
        *("connect", url, "--device", "laptop", "--yes", "--json"),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        async with asyncio.timeout(90):
            while not told.exists():
                await asyncio.sleep(0.05)
            await page.goto(told.read_text().strip())
            await page.screenshot(path=tmp_path / "sign-in.png")
            await sign_in(page)
            assert "Circle on laptop will be able to" in await page.inner_text("main")
            await page.screenshot(path=tmp_path / "consent.png")
            await press(page, "Allow")
            assert await page.inner_text("h1") == "Go back to Circle"
            await page.screenshot(path=tmp_path / "done.png")
            assert json.loads((await process.communicate())[0])["url"] == url
    finally:
        if process.returncode is None:
            process.kill()
    assert (await sync.sync(home)).status.state == "synced"
    assert complaints == []  # as of a style that the policy refused


async def test_where_the_last_page_cannot_load_its_address_is_enough(page, url, home):
    async with await signin.begin(home, url) as attempt:
        attempt._loopback.close()  # as if it listened on another machine
        await page.goto(attempt.address)
        await sign_in(page)
        async with page.expect_event("requestfailed") as failed:
            await page.get_by_role("button", name="Allow").click()
        assert "Account: ann" in (await attempt.paste((await failed.value).url)).description


async def test_deny(page, url, home):
    async with await signin.begin(home, url) as attempt:
        await page.goto(attempt.address)
        await sign_in(page)
        await press(page, "Deny")
        assert await page.inner_text("h1") == "Not signed in"
        with pytest.raises(CircleError, match="denied"):
            await attempt.wait()


async def test_wrong_passwords_end_in_a_wait(page, url, home, tmp_path):
    await page.emulate_media(color_scheme="dark")
    async with await signin.begin(home, url) as attempt:
        await page.goto(attempt.address)
        for _guess in range(5):
            await sign_in(page, "not the password")
            assert "is wrong" in await page.get_by_role("alert").inner_text()
        assert await page.get_by_label("Name").input_value() == "ann"
        await sign_in(page)
        assert "Try again in 15 minutes" in await page.get_by_role("alert").inner_text()
        await page.screenshot(path=tmp_path / "limited.png")


async def test_names_stay_text_and_fit_a_phone(page, url, home, tmp_path):
    name = '<i>{a}</i> & "b" ' + "W" * 30
    await page.set_viewport_size({"width": 320, "height": 640})
    async with await signin.begin(home, url, name) as attempt:
        await page.goto(attempt.address)
        await page.get_by_label("Name").fill(name)
        await page.get_by_label("Password").fill("wrong")
        await press(page, "Sign in")
        assert name in await page.inner_text("main")
        assert await page.get_by_label("Name").input_value() == name
        assert await page.locator("i, script").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") == 320
        await page.screenshot(path=tmp_path / "phone.png", full_page=True)


async def test_a_page_cannot_be_framed(page, url, home):
    async with await signin.begin(home, url) as attempt:
        await page.goto(f"{url}/.well-known/knowledge-sync")
        async with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
            await page.set_content(f'<iframe src="{attempt.address}"></iframe>')
        assert await page.frames[1].locator("form").count() == 0
