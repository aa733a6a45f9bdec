import asyncio
import sys
from pathlib import Path

import pytest

from circle_tui.agents import talk as talking
from circle_tui.errors import CircleError
from circle_tui.services.talking import agents
from tests.scripted_agent import Scripted, is_running, scripted, until

TOKEN = "ghp_" + "q7Zp2Lx9Vb4Nc8Rt1Ky6Hd3Ws5Fg0Jm7Ae2U"


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on the PATH, so that no agent of this machine's is found."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "bin"


def install(programs, name, agent):
    (programs / name).write_text(f"#!/bin/sh\nexec {' '.join(agent.command)}\n")
    (programs / name).chmod(0o755)


async def refusal(work):
    with pytest.raises(CircleError) as raised:
        await work
    return raised.value


async def test_installed_available_and_hidden_are_separate_facts(home, tmp_path, programs):
    assert (await refusal(agents.choose(home))).code == "no_agent"
    # Neither answers before the other has started, so the probes must run at once.
    a, b = tmp_path / "a", tmp_path / "b"
    install(programs, "gemini", Scripted(tmp_path, "gemini", start=[{"touch": a}, {"wait": b}]))
    await scripted(home, tmp_path, "out", signed_out=True, start=[{"touch": b}, {"wait": a}])
    await scripted(home, tmp_path, "broken", start=[{"stderr": f"bad {TOKEN} here"}, {"die": 7}])
    shy = await scripted(home, tmp_path, "shy", ["Yes?"])
    await agents.hide(home, "SHY")

    listed = {each.name: each for each in await agents.listing(home)}
    assert (listed["gemini"].installed, listed["gemini"].available) == (True, None)
    assert not a.exists()

    found = {each.name: each for each in await agents.probed(home)}
    facts = {name: (it.installed, it.available, it.hidden) for name, it in found.items()}
    assert facts["gemini"] == (True, True, False)
    assert facts["codex"] == (False, False, False) and "codex-acp" in found["codex"].reason
    assert facts["out"] == (True, False, False) and "signed out" in found["out"].reason
    assert "exit code 7. bad <credential> here" in found["broken"].reason
    assert facts["shy"] == (True, None, True) and not shy.log("start")
    assert "shy" not in (await refusal(agents.choose(home))).next
    assert await agents.ask_once(home, "Shy", "Hello") == "Yes?"

    assert (await refusal(agents.remove(home, "gemini"))).code == "not_added"
    await agents.remove(home, "shy")
    assert (await refusal(agents.get(home, "shy"))).code == "unknown_agent"


async def test_silence_is_unknown_and_not_signed_out(home, tmp_path, monkeypatch):
    monkeypatch.setattr(agents, "PROBE_SECONDS", 0.2)
    await scripted(home, tmp_path, "slow", start={"wait": tmp_path / "never"})
    found = await agents.probe(home, await agents.get(home, "slow"))
    assert found.available is None and "did not answer" in found.reason


async def test_a_child_gets_only_what_is_allowed(home, tmp_path, programs, monkeypatch):
    given = {"https_proxy": "http://127.0.0.1:1", "SSL_CERT_FILE": "/ca.pem"}
    secret = {"CIRCLE_TOKEN": "hub-token-1", "AWS_SECRET_ACCESS_KEY": "aws-value-1"}
    own = {"GEMINI_API_KEY": "gemini-value", "OPENAI_API_KEY": "openai-value", "MY_KEY": "my-value"}
    for name, value in (given | secret | own | {"CIRCLE_PROFILE": "work"}).items():
        monkeypatch.setenv(name, value)
    gemini, mine = Scripted(tmp_path, "g"), Scripted(tmp_path, "m", [["It is my-", "value."]])
    install(programs, "gemini", gemini)
    await agents.add(home, "mine", mine.command, ["MY_KEY"])

    async with agents.talk(home, "gemini", tmp_path, session=4):
        pass
    assert await agents.ask_once(home, "mine", "Your key?") == "It is <credential>"
    first, second = (each.log("start")[0]["environment"] for each in (gemini, mine))
    assert given.items() <= first.items() and given.items() <= second.items()
    assert first.keys() & {*secret, *own, "CIRCLE_PROFILE"} == {"GEMINI_API_KEY"}
    assert second.keys() & {*secret, *own, "CIRCLE_HOME"} == {"MY_KEY"}
    assert (first["CIRCLE_HOME"], first["CIRCLE_SESSION"]) == (str(home.path), "session 4")


async def test_adding_takes_no_value_and_pins_relative_paths(home, tmp_path, monkeypatch):
    for name, command, variables, code in [
        ("a b", ["x"], [], "bad_name"),
        ("a", [""], [], "bad_command"),
        ("a", ["x", TOKEN], [], "credential"),
        ("a", ["x"], ["KEY=hunter"], "bad_variable"),
        ("a", ["x"], ["CIRCLE_TOKEN"], "bad_variable"),
        ("a", ["x"], ["*"], "bad_variable"),
    ]:
        error = await refusal(agents.add(home, name, command, variables))
        assert error.code == code and "hunter" not in str(error) and TOKEN not in str(error)
    monkeypatch.chdir(tmp_path)
    for name in ("agent.py", "acp"):
        Path(name).touch()
    await agents.add(home, "a", ["python", "agent.py", "acp"])
    assert (await agents.get(home, "a")).command == ["python", str(tmp_path / "agent.py"), "acp"]


async def test_background_work_has_no_tools_no_permission_and_no_folder(home, tmp_path):
    steps = [{"permission": "Write", "allowed": "Wrote.", "refused": "Could not."}]
    replies = [steps, ["Half", {"stop": "max_tokens"}], {"wait": tmp_path / "never"}]
    agent = await scripted(home, tmp_path, "ada", replies)
    assert await agents.ask_once(home, "ada", "Recap") == "Could not."
    assert agent.prompts == ["Recap"]
    [session] = agent.log("new")
    assert session["mcpServers"] == [] and not Path(session["cwd"]).exists()
    assert (await refusal(agents.ask_once(home, "ada", "Again"))).code == "unfinished"
    assert (await refusal(agents.ask_once(home, "ada", "Hang", 0.3))).code == "agent_silent"
    assert not any(is_running(each["pid"]) for each in agent.log("start"))


async def test_a_turn_streams_in_order_and_survives_noise(home, tmp_path):
    steps = [
        {"raw": "Welcome to the agent!"},
        {"raw": '{"jsonrpc": "2.0", "method": "session/update", "params": {"update": 3}}'},
        {"think": "Hm."},
        "Looking \ud800",
        {"tool": f"curl\n{TOKEN}", "status": "failed"},
        "I need to write",
        {"permission": "Edit", "paths": ["/a"], "input": {"text": TOKEN}, "allowed": ". Done."},
        {"tokens": 77},
    ]
    agent, seen = await scripted(home, tmp_path, "ada", [steps]), []

    async def permit(request):
        seen.append((request.title, request.kind, request.paths, request.detail))
        return True

    async with agents.talk(home, "ada", tmp_path, permit=permit) as talk:
        reply = await talk.prompt("Go", lambda it: seen.append((it.kind, it.text, it.status)))
    assert reply == ("Looking ?\n\nI need to write. Done.", "end_turn", 77)
    assert [each for each in seen if each[0] != "text"] == [
        ("thought", "Hm.", ""),
        ("tool", "curl <credential>", "pending"),
        ("tool", "curl <credential>", "failed"),
        ("Edit", "edit", ["/a"], "text: <credential>"),
    ]
    assert seen[seen.index(("Edit", "edit", ["/a"], "text: <credential>")) - 1][1] == "write"
    assert agent.log("permission")[0]["answer"] == "allow_once"


async def test_cancel_withdraws_a_question_and_kills_only_the_deaf(home, tmp_path, monkeypatch):
    replies = [{"permission": "Edit"}, ["So far ", {"wait": tmp_path / "never", "deaf": True}]]
    agent = await scripted(home, tmp_path, "ada", replies)

    async def undecided(request):
        talk.cancel()
        await asyncio.Event().wait()

    async with agents.talk(home, "ada", tmp_path, permit=undecided) as talk:
        assert (await talk.prompt("One")).stop == "cancelled"
        assert agent.log("permission")[0]["answer"] == "cancelled" and talk.alive
        monkeypatch.setattr(talking, "CANCEL_SECONDS", 0.05)
        assert (await talk.prompt("Two", lambda update: talk.cancel()))[:2] == (
            "So far ",
            "cancelled",
        )
        assert not talk.alive


async def test_what_a_dead_agent_started_ends_with_it(home, tmp_path):
    idle = {"run": [sys.executable, "-S", "-c", "import time; time.sleep(99)"], "background": True}
    agent = await scripted(home, tmp_path, "ada", [[idle, {"die": 3}]])
    assert "exit code 3" in (await refusal(agents.ask_once(home, "ada", "Go"))).message
    await until(lambda: not is_running(agent.log("run")[0]["child"]))


async def test_an_endless_reply_is_stopped(home, tmp_path, monkeypatch):
    monkeypatch.setattr(talking, "MAX_REPLY", 10)
    await scripted(home, tmp_path, "ada", [["word " * 3, "more", {"wait": tmp_path / "never"}]])
    assert (await refusal(agents.ask_once(home, "ada", "Go"))).code == "too_large"


@pytest.mark.parametrize("flood", [{"think": "hm " * 400}, {"tool": "Look"}])
async def test_endless_thinking_or_calling_is_stopped(home, tmp_path, monkeypatch, flood):
    monkeypatch.setattr(talking, "MAX_REPLY", 1000)
    await scripted(home, tmp_path, "ada", [[flood] * 20])
    assert (await refusal(agents.ask_once(home, "ada", "Go"))).code == "too_large"


async def test_an_endless_line_ends_the_agent(home, tmp_path, monkeypatch):
    monkeypatch.setattr("circle_tui.agents.child.MAX_LINE", 100_000, raising=False)
    await scripted(home, tmp_path, "ada", [[{"raw": "x" * 1_000_000}, "Done."]])
    assert "not the Agent Client" in (await refusal(agents.ask_once(home, "ada", "Go"))).message
