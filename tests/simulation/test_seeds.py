import inspect
import textwrap
from collections import Counter

import pytest

from circle_tui.errors import CircleError
from circle_tui.sync import adopt, cycle, ledger, repair
from tests.simulation.network import FAULTS
from tests.simulation.story import play

QUICK = range(40)
PATIENCE = 300

# Each is a function of the real client, a piece of its source, and what goes there instead.
BUGS = {
    "the Hub's version wins": (adopt._unite, "[*ours, *row.heads]", "row.heads"),
    "a pull forgets what waits": (adopt._unite, "pending=united != row.heads", "pending=False"),
    "an emptied Hub is not sent everything": (ledger.start_over, "pending = 1", "pending = 0"),
    "a sync never comes to rest": (cycle._finish, 'db.set_fact("sessions", None)', "pass"),
    "a note that meets its twin is dropped": (
        repair._counterpart,
        "grafted.item_kind is Kind.FOLDER",
        "True",
    ),
}


def test_the_quick_seeds_pass_and_meet_every_fault():
    seen = sum(map(play, QUICK), Counter())
    mishaps = ["crash", "frozen", "wrong clock", "hub restored", "home copied", "went local"]
    work = ["edit", "cite", "remember", "move", "move_folder", "delete", "restore", "resolve"]
    assert {*FAULTS, *mishaps, *work, "agreed to upload"} <= set(seen)


def test_a_seed_plays_out_alike_each_time():
    first, second = [], []
    play(7, first.append)
    play(7, second.append)
    assert first == second != []


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug, monkeypatch):
    function, sound, faulty = BUGS[bug]
    source, planted = textwrap.dedent(inspect.getsource(function)), {}
    assert source.count(sound) == 1
    exec(source.replace(sound, faulty), function.__globals__, planted)  # noqa: S102
    with monkeypatch.context() as patch:
        patch.setattr(function, "__code__", planted[function.__name__].__code__)
        seed = next(filter(fails, range(PATIENCE)), None)
    assert seed is not None
    assert not fails(seed), "it fails without the bug too"


def fails(seed):
    try:
        play(seed)
    except (AssertionError, CircleError):
        return True
    return False
