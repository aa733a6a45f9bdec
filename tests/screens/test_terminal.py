"""The real program on a real terminal, which Textual's test driver differs from."""

import asyncio
import os
import sys

import pytest

from tests.support import note, paths, text_of

pty = pytest.importorskip("pty")


async def session(home, *steps):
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
            return await app.wait()
    finally:
        if app.returncode is None:
            app.kill()
            await app.wait()
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)


async def test_keys_and_a_paste_typed_ahead_all_arrive(home):
    pasted = "\x1b[200~one\r备份\x1b[201~"
    assert await session(home, ("Welcome", f"nPlan\r{pasted}\x13y\x11")) == 0
    assert await text_of(home, "/Plan.md") == "one\n备份"


async def test_the_demo_leads_back_to_the_untouched_home(home):
    steps = [("Welcome", "d"), ("2 conflicts", "8ayq"), ("Welcome", "\x03")]
    assert await session(home, *steps) == 0
    assert await paths(home) == []


async def test_interrupting_the_editor_keeps_the_typing(home, monkeypatch):
    monkeypatch.setenv("VISUAL", "sh -c 'kill -INT 0'")
    await note(home, "/a.md", "text\n")
    assert await session(home, ("a.md", "emy \x0f"), ("Editing failed", "\x13yq")) == 0
    assert await text_of(home, "/a.md") == "my text\n"
