import asyncio
import os
import pty
import subprocess
import sys

import pytest

from circle_tui.services.home import open_home
from circle_tui.services.knowledge import memory
from circle_tui.services.review import proposals


@pytest.fixture
def proposed(circle):
    async def propose():
        async with open_home(circle.home) as home:
            await proposals.propose(home, "scout", await memory.add(home, "Tools", "Use pnpm."))

    asyncio.run(propose())
    [waiting] = circle("review", "list")
    assert (waiting["author"], waiting["title"]) == ("scout", "Tools")
    return str(waiting["id"])


def test_approving_needs_a_terminal_and_has_no_yes(circle, proposed):
    assert circle.refusal("review", "approve", proposed, input="y\n")["code"] == "needs_person"
    assert circle.run("review", "approve", proposed, "--yes").exit_code == 2
    assert circle("memory", "list") == []


@pytest.mark.parametrize(("answer", "saved"), [(b"y\n", 1), (b"\n", 0)])
def test_on_a_terminal_it_shows_the_change_and_asks(circle, proposed, answer, saved):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    command = [sys.executable, "-m", "circle_tui", "--home", circle.home, "review", "approve"]
    subprocess.run([*command, proposed], stdin=theirs, stdout=theirs, stderr=theirs, check=False)
    assert b"+ Use pnpm." in os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert len(circle("memory", "list")) == saved
    assert len(circle("review", "list")) == 1 - saved


def test_rejecting(circle, proposed):
    circle("review", "reject", proposed)
    assert circle("review", "list") == circle("ls", "-r") == []
    assert circle.refusal("review", "show", proposed)["code"] == "not_found"
