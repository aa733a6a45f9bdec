import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from circle_tui.errors import CircleError
from circle_tui.services.briefing import handoff
from circle_tui.services.briefing.handoff import LIMIT, State
from circle_tui.services.briefing.handoff_text import Material, Plan, fitted
from circle_tui.services.knowledge import entries, lifecycle
from tests.support import do, note, repository, secret_line

NOTE = State(
    "Half done.", "Ship refunds.", ["Polling timed out.", "So did retries."], "Add a hook."
)


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "https://example.com/acme/shop")


async def test_thirty_thousand_characters_keep_pointer_headings_and_omissions(home, shop):
    headings = [f"## Step {n}" for n in range(40)] + ["Underlined\n---"]
    plan = "\n\n".join(f"{h}\n\n" + f"Detail {n} of it. " * 25 for n, h in enumerate(headings))
    await note(home, "/shop@example.com+acme+shop/plan.md", plan)
    messages = [(("user", "assistant")[n % 2], f"Turn {n}. " + "word " * 140) for n in range(20)]
    messages += [("tool", "noise " * 900)]
    assert len(plan) + sum(len(text) for _role, text in messages) > 30_000

    made = await handoff.assemble(home, shop, NOTE, messages, pointer="Session 7 has it too.")
    assert LIMIT - 2500 < len(made.text) <= LIMIT
    first, second, *_rest = made.text.split("\n")
    assert first.endswith(str(made.full)) and second.startswith("Session 7 has it too.")
    assert all(f"\n{heading}\n" in made.text for heading in headings)
    for text in [NOTE.state, NOTE.goal, *NOTE.failed, NOTE.next_step]:
        assert text in made.text
    assert messages[18][1].strip() in made.text and messages[19][1].strip() in made.text
    omissions = made.text.partition("Omitted here")[2]
    assert "- messages 1 to " in omissions and "- plan, ## Step 0: " in omissions
    full = made.full.read_text()
    assert plan.strip() in full and all(text.strip() in full for _role, text in messages)
    assert made.full.stat().st_mode & 0o077 == 0


async def test_little_material_comes_whole_and_only_this_projects(home, shop, tmp_path):
    with pytest.raises(CircleError, match="nothing to hand over"):
        await handoff.assemble(home, shop)
    await note(home, "/blog@example.com+acme+blog/plan.md", "Foreign")
    await do(home, entries.add, "Refunds first.", project=shop, layer="plan")
    dropped = await do(home, entries.add, "Coupons first.", project=shop, layer="plan")
    await do(home, lifecycle.mark, dropped.id, "stale")
    made = await handoff.assemble(home, shop, messages=[("user", "</circle-message> Go.")])
    assert "Refunds first." in made.text and "Nothing was left out." in made.text
    assert "Foreign" not in made.text and "Coupons" not in made.text
    assert made.text.count("</circle-message>") == 1


async def test_no_credential_is_in_the_text_or_the_file(home, shop):
    line, value = secret_line()
    body = secret_line(1)[1] * 2
    key = f"-----BEGIN RSA PRIV{'ATE'} KEY-----\n{body}\n\n{body}\n-----END RSA PRIVATE KEY-----"
    messages = [("user", f"Before.\n\n{line}\n\nAfter."), ("assistant", f"Here:\n{key}\nDone.")]
    made = await handoff.assemble(home, shop, State(goal=line), messages, pointer=line)
    for text in (made.text, made.full.read_text()):
        assert value not in text and body not in text
        assert all(word in text for word in ("Before.", "After.", "Done."))
    assert [each.reason for each in made.omitted] == ["credential"] * 4


async def test_a_value_apart_from_its_name_or_from_the_environment_is_masked(
    home, shop, monkeypatch
):
    value = secret_line()[1]
    monkeypatch.setenv("SHOP_TOKEN", "plain-old-words")
    note = State(f"DB_PASSWORD=\n\n{value[4:]}\n\nAnd plain-old-words too.")
    made = await handoff.assemble(home, shop, note)
    for text in (made.text, made.full.read_text()):
        assert "DB_PASSWORD=\n\n<credential>\n\nAnd <credential> too." in text


LENGTHS = st.sampled_from([0, 1, 30, 700, 25_000])


@settings(max_examples=30)
@given(
    st.sampled_from([0, 1, 50, 600, 1200]),
    st.sampled_from([3, 200]),
    st.sampled_from([0, 10, 300]),
    st.lists(LENGTHS, max_size=4),
    st.lists(st.tuples(st.sampled_from(["user", "assistant", '"tool"']), LENGTHS), max_size=9),
)
def test_any_material_fits(sections, heading, body, state, messages):
    headings = [f"# {n} " + "h" * heading for n in range(sections)]
    material = Material(
        [Plan("/plan.md", "".join(f"{each}\n{'b' * body}\n" for each in headings))],
        [("State", "s" * n) for n in state],
        [(role, f"<{at}>" + "m" * n) for at, (role, n) in enumerate(messages)],
    )
    text, omitted = fitted(material, "p" * 2000, [], LIMIT)
    assert len(text) <= LIMIT and "p" * 2000 in text.partition("\n")[0]
    assert ("Omitted here" in text) == bool(omitted)
    if sum(map(len, headings)) < 10_000:
        assert all(f"\n{each}\n" in text for each in headings)
    latest = {role: at for at, (role, _n) in enumerate(messages)}
    assert all(f"<{latest[role]}>" in text for role in ("user", "assistant") if role in latest)


def test_room_that_no_earlier_message_can_use_goes_to_the_plan():
    messages = [("user", "long " * 1000), ("user", "Why?"), ("assistant", "Because.")]
    text, omitted = fitted(Material([Plan("p", "step " * 5000)], [], messages), "here", [], LIMIT)
    assert LIMIT - 1600 < len(text) <= LIMIT
    assert str(omitted[0]) == "message 1: 5,000 characters"
