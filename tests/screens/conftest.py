import asyncio
import itertools
import uuid
from contextlib import asynccontextmanager, closing
from datetime import datetime

import httpx
import pytest
from pytest_textual_snapshot import SVGImageExtension
from rich.cells import cell_len
from textual import events
from textual.keys import _character_to_key

from circle_tui.hub.server import Hub
from circle_tui.screens import words
from circle_tui.screens.app import CircleApp
from circle_tui.services import demo
from circle_tui.services.remote import sync
from tests.support import HUB_URL, repository

MORNING = datetime(2027, 1, 1, 9, 30).timestamp()
CONTROLS = {"\n": "enter", "\t": "tab", "\x1b": "escape"}
CONTROLS |= {"\x13": "ctrl+s", "\x0f": "ctrl+o", "\x11": "ctrl+q"}


class Person:
    """Types as fast as a paste, without waiting for the app between keys."""

    def __init__(self, app, pilot, snapshot):
        self.app, self._pilot, self._snapshot = app, pilot, snapshot

    async def press(self, *keys):
        for key in keys:
            letter = key if len(key) == 1 else None
            self.app.post_message(events.Key(_character_to_key(key) if letter else key, letter))
        await asyncio.wait_for(self.app.settled(), 20)
        await self._pilot.pause()

    async def type(self, text, *then):
        await self.press(*(CONTROLS.get(letter, letter) for letter in text), *then)

    async def click_on(self, text):
        y, line = next((y, line) for y, line in enumerate(self.sees.split("\n")) if text in line)
        await self._pilot.click(offset=(cell_len(line[: line.index(text)]), y))
        await self.press()

    @property
    def sees(self):
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text for strip in strips)

    async def comes_to_see(self, text):
        """For what happens with no key: the worker, and other processes."""
        async with asyncio.timeout(20):
            while text not in self.sees:
                await self._pilot.pause(0.02)

    async def _in_step(self):
        status = await sync.status(self.app.home)
        resting = status.state != "pending" and not status.pending and not self.app.transfer
        return resting and self.app.status == status

    async def matches_picture(self, name=None):
        """Taken once the worker has sent what there is, since the footer shows how far it is."""
        async with asyncio.timeout(20):
            while not await self._in_step():
                await self._pilot.pause(0.02)
        for field in self.app.screen.query("Input, TextArea"):
            field.cursor_blink = False
        await self._pilot.pause()
        picture = self.app.export_screenshot(simplify=True)
        assert picture == self._snapshot(extension_class=SVGImageExtension, name=name)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The repository that the app is opened in."""
    monkeypatch.chdir(repository(tmp_path / "shop"))
    return tmp_path / "shop"


@pytest.fixture
def using(snapshot, monkeypatch, project):
    """`async with using(home) as person`"""
    monkeypatch.setattr(words, "when", lambda at, real=words.when: real(at and MORNING))
    monkeypatch.setattr("circle_tui.services.briefing.catalog._day", lambda _at: "2027-01-01")
    monkeypatch.setattr("circle_tui.screens.shell.MESSAGE_SECONDS", 600)

    @asynccontextmanager
    async def start(home, size=(120, 32)):
        app = CircleApp(home)
        async with app.run_test(size=size) as pilot:
            person = Person(app, pilot, snapshot)
            await person.press()
            try:
                yield person
            finally:
                # A real run stops its workers before its screens go; the test driver, after.
                app.workers.cancel_all()

    return start


@pytest.fixture
def hub(tmp_path):
    with closing(Hub(tmp_path / "hub")) as hub:
        yield hub


@pytest.fixture
def steady_ids(monkeypatch):
    count = itertools.count(1)
    monkeypatch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=next(count), version=4))


@pytest.fixture
async def machines(open_machine, hub, steady_ids):
    """The demo's two homes; the first has two conflicts."""
    homes = await open_machine("laptop"), await open_machine("desktop")
    for home in homes:
        home.world = home.world._replace(transport=httpx.ASGITransport(hub.app))
    await demo.stage(*homes, HUB_URL, hub.add_user("me"))
    return homes


@pytest.fixture
async def person(machines, using):
    async with using(machines[0]) as person:
        yield person
