import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.checks import diff
from circle_tui.checks.merge import opcodes


def changed_lines(a, b):
    """Check that the opcodes are well formed, and count the lines they touch."""
    i = j = touched = 0
    was_equal = None
    for tag, i1, i2, j1, j2 in opcodes(a, b):
        assert (i1, j1) == (i, j)
        assert (tag == "equal") != was_equal
        assert (i2 > i1, j2 > j1) == (tag != "insert", tag != "delete")
        if was_equal := tag == "equal":
            assert a[i1:i2] == b[j1:j2]
        else:
            touched += i2 - i1 + j2 - j1
        i, j = i2, j2
    assert (i, j) == (len(a), len(b))
    return touched


def test_opcodes_have_the_format_of_difflib():
    assert opcodes(list("qabxcd"), list("abycdf")) == [
        ("delete", 0, 1, 0, 0),
        ("equal", 1, 3, 0, 2),
        ("replace", 3, 4, 2, 3),
        ("equal", 4, 6, 3, 5),
        ("insert", 6, 6, 5, 6),
    ]
    assert opcodes([], []) == []


@given(st.integers(), st.sampled_from([2, 10, 200]), st.integers(0, 200), st.integers(0, 200))
def test_opcodes_turn_any_text_into_any_other(seed, kinds, size_a, size_b):
    rng = random.Random(seed)
    changed_lines(*([str(rng.randrange(kinds)) for _ in range(n)] for n in (size_a, size_b)))


@pytest.mark.parametrize("kinds", [1, 3, 2_000, 10**9])
def test_scattered_edits_stay_small_however_often_lines_repeat(kinds):
    rng = random.Random(1)
    a = [str(rng.randrange(kinds)) for _ in range(20_000)]
    b = a.copy()
    for n in range(50):
        at = rng.randrange(len(b))
        b[at : at + n % 3] = [f"edit {n}"]
    assert changed_lines(a, b) <= 200


def test_a_diff_that_runs_out_of_steps_is_coarse_but_correct(monkeypatch):
    rng = random.Random(1)
    a, b = ([rng.choice("xy") for _ in range(2_000)] for _ in range(2))
    fine = changed_lines(a, b)
    monkeypatch.setattr(diff, "_STEPS", 0)
    assert changed_lines(a, b) > fine
