"""An ACP agent that follows a script. It uses the standard library only, so it starts at once.

    agent = await scripted(home, tmp_path, "ada", ["First reply", "Second reply"])
    ...
    assert "the task" in agent.prompts[0]

A reply is a text, a list of steps, or `{"when": TEXT, "do": REPLY}`. A prompt gets the first unused
reply whose `when` it holds (one without `when` fits any prompt), and `"always": true` keeps a reply
from being used up. What is used stays used across restarts. With none left, it gets `default`.

A step is a text, sent as one chunk, or one of:

    {"think": TEXT}
    {"tool": TITLE, "kind": "read", "status": "completed"}
    {"permission": TITLE, "kind": "edit", "paths": [...], "allowed": STEPS, "refused": STEPS}
    {"usage": [USED, SIZE]}         how full the context is
    {"tokens": N}, {"stop": REASON} what the turn ends with
    {"run": [WORD, ...]}            a command; with "background": true it is left running, detached
    {"touch": PATH}
    {"wait": PATH}                  until that file is there or, unless "deaf": true, a cancel
    {"raw": LINE}, {"stderr": TEXT}, {"error": MESSAGE}, {"die": EXIT_CODE}

Options: `default`; `load` (False: it cannot load a session, "fails": it says it can, then fails);
`start` (steps taken before it answers anything); `signed_out`; `session` (the id of each new one).
"""

import fcntl
import json
import os
import queue
import sys
import threading
import time
from pathlib import Path


class Scripted:
    """A test's handle on one agent: its script, and everything that it has received."""

    def __init__(self, folder, name, replies=(), **options):
        self.name = name
        self.file = Path(folder) / f"{name}.script.json"
        self.command = [sys.executable, "-S", "-E", __file__, str(self.file)]
        self.file.write_text(json.dumps({"replies": list(replies), **options}, default=str))

    def log(self, event):
        """The events: start, initialize, new, load, prompt, cancel, permission, run."""
        return [each for each in _logged(self.file) if each["event"] == event]

    @property
    def prompts(self):
        return [each["text"] for each in self.log("prompt")]

    async def prompted(self, times=1):
        await until(lambda: len(self.prompts) >= times)


async def scripted(home, folder, name, replies=(), **options):
    """An agent, added to `home`. Its script and log are kept in `folder`."""
    from circle_tui.services.talking import agents

    agent = Scripted(folder, name, replies, **options)
    await agents.add(home, name, agent.command)
    return agent


async def until(holds, seconds=60):
    import asyncio

    async with asyncio.timeout(seconds):
        while not holds():
            await asyncio.sleep(0.01)


def is_running(pid):
    """One that has ended and waits to be collected is not."""
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


def _logged(script):
    log = script.with_suffix(".log")
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


class _TurnOver(Exception):
    pass


class _Agent:
    def __init__(self, file):
        self.file, self.script = file, json.loads(file.read_text())
        self.requests, self.answers = queue.Queue(), queue.Queue()
        self.cancelled = threading.Event()
        self.session, self.outcome, self.calls = None, {}, 0

    def note(self, event, **facts):
        with self.file.with_suffix(".log").open("a") as log:
            log.write(json.dumps({"event": event, "pid": os.getpid(), **facts}) + "\n")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def update(self, what, **rest):
        update = {"sessionUpdate": what, **rest}
        self.send(method="session/update", params={"sessionId": self.session, "update": update})

    def listen(self):
        for message in map(json.loads, sys.stdin):
            if message.get("method") == "session/prompt":
                self.cancelled.clear()
            if message.get("method") == "session/cancel":
                self.note("cancel")
                self.cancelled.set()
            elif message.get("id") is not None:
                (self.requests if "method" in message else self.answers).put(message)
        self.requests.put(None)

    def serve(self):
        self.note("start", environment=dict(os.environ), folder=str(Path.cwd()))
        threading.Thread(target=self.listen, daemon=True).start()
        self.take(self.script.get("start", []))
        for request in iter(self.requests.get, None):
            method = getattr(self, request["method"].removeprefix("session/"))
            self.send(id=request["id"], **method(request["params"]))

    def initialize(self, params):
        self.note("initialize", **params)
        able = {"loadSession": bool(self.script.get("load", True))}
        return {"result": {"protocolVersion": 1, "agentCapabilities": able}}

    def new(self, params):
        if self.script.get("signed_out"):
            return {"error": {"code": -32000, "message": "Authentication required"}}
        self.session = self.script.get("session") or os.urandom(6).hex()
        self.note("new", sessionId=self.session, **params)
        return {"result": {"sessionId": self.session}}

    def load(self, params):
        self.note("load", **params)
        known = [each["sessionId"] for each in _logged(self.file) if each["event"] == "new"]
        if self.script.get("load") == "fails" or params["sessionId"] not in known:
            return {"error": {"code": -32002, "message": "No such session"}}
        self.session = params["sessionId"]
        self.take("(an old reply, replayed)")
        return {"result": {}}

    def prompt(self, params):
        text = "".join(block["text"] for block in params["prompt"])
        with self.file.open() as script:
            fcntl.flock(script, fcntl.LOCK_EX)  # several processes may play one script
            n, steps = self.choose(text)
            self.note("prompt", text=text, session=params["sessionId"], reply=n)
        self.outcome = {"result": {"stopReason": "end_turn"}}
        try:
            self.take(steps)
        except _TurnOver:
            return self.outcome
        return self.outcome

    def choose(self, text):
        used = {each["reply"] for each in _logged(self.file) if each["event"] == "prompt"}
        for n, reply in enumerate(self.script["replies"]):
            rule = reply if isinstance(reply, dict) and "do" in reply else {"do": reply}
            if (n not in used or rule.get("always")) and rule.get("when", "") in text:
                return n, rule["do"]
        return None, self.script.get("default", {"error": "The script has no reply left."})

    def take(self, steps):
        for step in steps if isinstance(steps, list) else [steps]:
            if isinstance(step, str):
                self.update("agent_message_chunk", content={"type": "text", "text": step})
            else:
                (name, value), *options = step.items()
                getattr(self, f"do_{name}")(value, **dict(options))

    def do_think(self, text):
        self.update("agent_thought_chunk", content={"type": "text", "text": text})

    def do_tool(self, title, kind="read", status="completed"):
        self.calls += 1
        id = f"call-{self.calls}"
        self.update("tool_call", toolCallId=id, title=title, kind=kind, status="pending")
        self.update("tool_call_update", toolCallId=id, status=status)

    def do_permission(self, title, kind="edit", paths=(), allowed=(), refused=(), input=None):
        self.calls += 1
        call = {"toolCallId": f"call-{self.calls}", "title": title, "kind": kind, "rawInput": input}
        call["locations"] = [{"path": path} for path in paths]
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [{"optionId": each, "name": each, "kind": each} for each in kinds]
        params = {"sessionId": self.session, "toolCall": call, "options": options}
        self.send(id=self.calls, method="session/request_permission", params=params)
        answer = self.answers.get()["result"]["outcome"].get("optionId", "cancelled")
        self.note("permission", title=title, answer=answer)
        if answer == "cancelled":
            self.do_stop("cancelled")
            raise _TurnOver
        self.take((allowed if answer.startswith("allow") else refused) or [])

    def do_usage(self, usage):
        self.update("usage_update", used=usage[0], size=usage[1])

    def do_tokens(self, n):
        self.outcome["result"]["usage"] = {"totalTokens": n}

    def do_stop(self, reason):
        self.outcome["result"]["stopReason"] = reason

    def do_run(self, words, background=False):
        import subprocess

        if background:
            self.note("run", words=words, child=subprocess.Popen(words, start_new_session=True).pid)
            return
        done = subprocess.run(words, input="", capture_output=True, text=True, check=False)
        self.note("run", words=words, code=done.returncode, out=done.stdout, err=done.stderr)

    def do_touch(self, path):
        Path(path).touch()

    def do_wait(self, path, deaf=False):
        while not Path(path).exists():
            if self.cancelled.is_set() and not deaf:
                self.do_stop("cancelled")
                raise _TurnOver
            time.sleep(0.01)

    def do_raw(self, line):
        print(line, flush=True)

    def do_stderr(self, text):
        print(text, file=sys.stderr, flush=True)

    def do_error(self, message):
        self.outcome = {"error": {"code": -32603, "message": message}}
        raise _TurnOver

    def do_die(self, code):
        os._exit(code)


if __name__ == "__main__":
    _Agent(Path(sys.argv[1])).serve()
    os._exit(0)
