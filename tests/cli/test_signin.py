"""The commands for accounts, and signing in at a real terminal."""

import asyncio
import os
import pty
import re
import sys
from contextlib import asynccontextmanager, closing

import pytest

from circle_tui.hub import passwords
from circle_tui.hub.server import Hub, Settings, running
from tests.hub.visitor import PASSWORD, Visitor, with_password


class Terminal:
    def __init__(self, end):
        self.end, self.shown, self.more = end, "", asyncio.Event()

    def read(self):
        self.shown += os.read(self.end, 10_000).decode()
        self.more.set()

    async def shows(self, pattern):
        while not (found := re.search(pattern, self.shown)):
            self.more.clear()
            await self.more.wait()
        return found[0].strip()

    def enter(self, text):
        os.write(self.end, f"{text}\n".encode())


@asynccontextmanager
async def at_terminal(home, *words):
    """As over SSH. The command must end well."""
    ours, theirs = pty.openpty()
    terminal, loop = Terminal(ours), asyncio.get_running_loop()
    loop.add_reader(ours, terminal.read)
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "circle_tui", "--home", home, *words),
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        env=os.environ | {"SSH_CONNECTION": "yes", "BROWSER": ""},
    )
    try:
        async with asyncio.timeout(90):
            yield terminal
            assert await process.wait() == 0, terminal.shown
    finally:
        if process.returncode is None:
            process.kill()
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)


async def test_over_ssh_the_last_address_is_pasted(tmp_path):
    with closing(Hub(tmp_path / "hub")) as hub:
        with_password(hub, "me")
        async with running(hub) as url:
            async with at_terminal(tmp_path / "home", "connect", url) as terminal:
                address = await terminal.shows(r"http://\S+authorize\S+\s")
                terminal.enter("something else")
                await terminal.shows("not the address")
                terminal.enter(await Visitor().answer(address, "me"))
                await terminal.shows(r"(?s)Account: me.*Connect\?")
                terminal.enter("y")
                await terminal.shows(r"Connected\.")
            async with at_terminal(tmp_path / "home", "login") as terminal:
                address = await terminal.shows(r"http://\S+authorize\S+\s")
                terminal.enter(await Visitor().answer(address, "me"))
                await terminal.shows(r"Signed in\.")


async def test_a_hub_without_oauth_leads_to_a_hidden_prompt_for_a_token(tmp_path):
    with closing(Hub(tmp_path / "hub", settings=Settings(capabilities=frozenset()))) as hub:
        token = hub.add_user("me")
        async with (
            running(hub) as url,
            at_terminal(tmp_path / "home", "connect", url, "--yes") as terminal,
        ):
            await terminal.shows("Token:")
            terminal.enter(token)
            await terminal.shows(r"Connected\.")
    assert token not in terminal.shown


def test_with_nobody_to_ask_no_sign_in_starts(circle):
    assert circle.refusal("connect", "http://127.0.0.1:1")["code"] == "needs_confirmation"
    assert circle.refusal("login")["code"] == "unbound"


def test_listing_and_revoking(circle, tmp_path):
    def user(*words, **options):
        return circle("hub", "user", *words, "--data", tmp_path / "hub", **options)

    token = user("add", "ann")["token"]
    user("token", "ann")
    user("add", "bob")
    user("password", "ann", input=PASSWORD)
    ann, bob = user("list")["users"]
    assert [(one["has_password"], len(one["grants"])) for one in (ann, bob)] == [
        (True, 2),
        (False, 1),
    ]
    shown = circle.run("hub", "user", "list", "--data", tmp_path / "hub").stdout
    assert "bob (no password)" in shown and token not in shown
    id = ann["grants"][0]["id"]
    assert user("revoke", "bob", id, exit=1)["error"]["code"] == "HUB_GRANT_UNKNOWN"
    assert user("revoke", "ann", "", exit=1)["error"]["code"] == "HUB_GRANT_UNKNOWN"
    assert user("revoke", "ann", id)["revoked"] == 1
    assert user("list")["users"][0]["grants"] == ann["grants"][1:]
    assert user("revoke", "ann")["revoked"] == 1
    assert [one["grants"] for one in user("list")["users"]] == [[], bob["grants"]]


@pytest.mark.parametrize(
    ("piped", "usable"),
    [
        (f"\ufeff{PASSWORD}\r\n".encode(), True),
        (PASSWORD.encode("utf-16"), False),
        (b"two lines\nof words", False),
        (b"short\n", False),
    ],
)
def test_a_piped_password_is_taken_as_typed_or_refused(circle, tmp_path, piped, usable):
    with closing(Hub(tmp_path / "hub")) as hub:
        hub.add_user("me")
        words = "hub", "user", "password", "me", "--data", tmp_path / "hub"
        circle(*words, input=piped, exit=0 if usable else 1)
        assert bool(passwords.check(hub.database, "me", PASSWORD, "", 0)) == usable
