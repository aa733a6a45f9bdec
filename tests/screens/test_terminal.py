"""The real program on a real terminal, which Textual's test driver differs from."""

import asyncio
import os
import sys

import pytest

from tests.support import note, paths, text_of

pty = pytest.importorskip("pty")


async def session(home, *steps, then=None):
    """Each step is text to wait for and the keys to type then. Gives the exit code."""
    ours, theirs = pty.openpty()
    loop, shown = asyncio.get_running_loop(), asyncio.StreamReader(limit=2**24)
    loop.add_reader(ours, lambda: shown.feed_data(os.read(ours, 65536)))
    app = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "circle_tui", "--home", home.path),
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        env=os.environ | {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30"},
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(60):
            for text, keys in steps:
                await shown.readuntil(text.encode())
                os.write(ours, keys.encode())
            if then:
                await then(app)
            return await app.wait()
    finally:
        if app.returncode is None:
            app.kill()
            await app.wait()
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)


async def test_keys_and_a_paste_typed_ahead_all_arrive(home):
    pasted = "\x1b[200~one\r备份\x1b[31m\x1b\x1b]0;t\x07\x13y\x1b\x1b[201~"
    assert await session(home, ("Welcome", f"nPlan\r{pasted}\x13y\x11")) == 0
    assert await text_of(home, "/Plan.md") == "one\n备份␛[31m␛␛]0;t␇␓y␛"


async def test_a_draft_survives_a_kill(home):
    await note(home, "/a.md", "text\n")

    async def kill_once_kept(app):
        while not any("my text" in f.read_text() for f in (home.path / "drafts").glob("*.json")):
            await asyncio.sleep(0.05)
        app.kill()

    assert await session(home, ("a.md", "emy "), then=kill_once_kept) == -9
    assert await session(home, ("A draft was kept", "\r\x13yq")) == 0
    assert await text_of(home, "/a.md") == "my text\n"


async def test_the_demo_leads_back_to_the_untouched_home(home):
    steps = [("Welcome", "d"), ("2 conflicts", "8ayq"), ("Welcome", "\x03")]
    assert await session(home, *steps) == 0
    assert await paths(home) == []


async def test_interrupting_the_editor_keeps_the_typing(home, monkeypatch):
    monkeypatch.setenv("VISUAL", "sh -c 'kill -INT 0'")
    await note(home, "/a.md", "text\n")
    assert await session(home, ("a.md", "emy \x0f"), ("Editing failed", "\x13yq")) == 0
    assert await text_of(home, "/a.md") == "my text\n"
