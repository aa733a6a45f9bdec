"""A chat with the real opencode, whose model is a script served on loopback.

It needs `opencode` on the PATH (`npm install -g opencode-ai`), and no account or key:

    pytest tests/real_agents

Updates, sharing and the model list are switched off. Its proxy is the same server, which refuses.
"""

import asyncio
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from circle_tui.services import changes
from circle_tui.services.knowledge import edits, memory
from circle_tui.services.review import proposals
from circle_tui.services.talking import agents, chat, sessions
from tests.scripted_agent import is_running, until


class Model(BaseHTTPRequestHandler):
    """Answers as OpenAI's chat completions do. A step is a text, or a tool with its arguments."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        step = "A title"
        if asked.get("tools"):
            self.server.asked.append(json.dumps(asked["messages"]))
            step = self.server.steps.pop(0)
        if isinstance(step, str):
            deltas, end = [{"content": step[n : n + 5]} for n in range(0, len(step), 5)], "stop"
        else:
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            call = {"index": 0, "id": f"c{len(self.server.asked)}", "function": function}
            deltas, end = [{"tool_calls": [call | {"type": "function"}]}], "tool_calls"
        usage = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
        events = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        events.append(
            {"choices": [{"index": 0, "delta": {}, "finish_reason": end}], "usage": usage}
        )
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for data in [*map(json.dumps, events), "[DONE]"]:
            self.wfile.write(f"data: {data}\n\n".encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def model(monkeypatch):
    assert shutil.which("opencode"), "This test needs opencode: npm install -g opencode-ai"
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.steps, server.asked = [], []
    url = f"http://127.0.0.1:{server.server_port}"
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": url},
        "models": {"m": {"limit": {"context": 100_000, "output": 4000}}},
    }
    settings = {"share": "disabled", "autoupdate": False, "model": "script/m"}
    settings |= {"enabled_providers": ["script"], "provider": {"script": provider}}
    file = Path.home() / ".config/opencode/opencode.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(settings))
    for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
        monkeypatch.setenv(f"OPENCODE_DISABLE_{name}", "1")
    for name, value in {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


async def test_it_searches_circle_proposes_a_memory_and_goes_on_later(home, tmp_path, model):
    project = tmp_path / "project"
    project.mkdir()
    note = "How a release goes out.\n\nWe deploy on Tuesdays."  # the catalog has the first line
    await changes.apply(home, await edits.new_note(home, "/Deploy", note))
    await changes.apply(home, await memory.add(home, "Tone", "Answer tersely."))
    model.steps += [
        ("circle_knowledge_search", {"query": "deploy"}),
        ("circle_memory_write", {"title": "Deploy day", "text": "Plan deploys for Tuesday."}),
        "You deploy on Tuesday, and I have proposed remembering that.",
    ]
    first, updates = await chat.start(home, "opencode", project), []
    try:
        reply = await first.say("When do we deploy?", updates.append)
    finally:
        await first.close()
    assert reply[:2] == ("You deploy on Tuesday, and I have proposed remembering that.", "end_turn")
    assert "Answer tersely." in model.asked[0] and "We deploy on Tuesdays." not in model.asked[0]
    assert "We deploy on Tuesdays." in model.asked[1]
    assert [update.status for update in updates].count("completed") == 2
    assert [(w.author, w.title) for w in await proposals.waiting(home)] == [
        ("opencode", "Deploy day")
    ]
    assert [item.name for item in (await memory.personal(home)).items] == ["Tone"]
    assert (reply.tokens, round(first.fullness, 2)) == (1000, 0.01)

    # A new process loads the session, and asks before it runs a command or writes a file.
    command = f"{sys.executable} -m circle_tui add 'Releases are tagged.'"
    model.steps += [
        ("bash", {"command": command, "description": "Add an entry"}),
        ("write", {"filePath": str(project / "a.txt"), "content": "x"}),
        "Done.",
    ]
    requests = []

    async def permit(request):
        requests.append(request)
        return request.kind == "execute"

    again = await chat.reopen(home, first.session.id)
    try:
        await again.say("Note how we release.", permit=permit)
    finally:
        await again.close()
    assert (
        model.asked[3].count("When do we deploy?") == model.asked[3].count("Answer tersely.") == 1
    )
    assert "The user now says" not in model.asked[3]
    assert [request.kind for request in requests] == ["execute", "edit"]
    assert "Releases are tagged." in requests[0].detail
    assert requests[1].paths == [str(project / "a.txt")]
    assert not (project / "a.txt").exists()
    assert [w.title for w in await proposals.waiting(home)][1:] == ["Releases are tagged."]
    said = await sessions.messages(home, first.session.id)
    assert sum("You deploy on Tuesday" in each.text for each in said) == 1


async def test_it_answers_in_the_background_and_passes_the_probe(home, model):
    model.steps.append('{"entries": []}')
    assert await agents.ask_once(home, "opencode", "Recap this.") == '{"entries": []}'
    assert (await agents.probe(home, await agents.get(home, "opencode"))).available


async def test_a_command_that_it_is_running_ends_with_the_chat(home, tmp_path, model):
    pid = tmp_path / "pid"
    command = f"echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 90"
    model.steps.append(("bash", {"command": command, "description": "Wait"}))

    async def allow(request):
        return True

    async with agents.talk(home, "opencode", tmp_path, permit=allow) as talk:
        asking = asyncio.create_task(talk.prompt("Wait."))
        await until(pid.exists)
        asking.cancel()  # as Ctrl+C does, which leaves it no time to tidy up
        await asyncio.wait([asking])
    await until(lambda: not is_running(int(pid.read_text())), 5)
