import asyncio
import json
import sys

from circle_tui.services.background import job_running, learning
from circle_tui.services.review import proposals
from circle_tui.store import sessions
from tests.scripted_agent import scripted

NOTHING = json.dumps({"entries": []})


async def learner(home, replies=(), name="ada", **options):
    agent = await scripted(home, home.path.parent, name, replies, **options)
    await learning.switch_on(home, name)
    return agent


def entry(message, quote, statement=None, type="conclusion", **more):
    said = {"statement": statement or quote, "message": f"m{message}", "quote": quote}
    return {"type": type, **said, **more}


def answer(*entries):
    return json.dumps({"entries": entries})


async def talked(home, *texts, id=None, project="/nowhere", tokens=0):
    """The person and the agent take turns, unless a text is a pair of a role and a text."""

    def write(db):
        now = home.world.now()
        session = id or sessions.create(db, now, "Refunds", "ada", str(project)).id
        for n, text in enumerate(texts):
            role, text = text if isinstance(text, tuple) else (("person", "agent")[n % 2], text)
            sessions.append(db, now, session, role, "ada", text, tokens=tokens * (n == 0))
        return session

    return await home.store.write(write)


def later(home, seconds):
    now = home.world.now() + seconds
    home.world = home.world._replace(now=lambda: now)


async def ran(home, request):
    return await job_running.attempt(home, (await request).id)


async def waiting(home):
    return [await proposals.get(home, each.id) for each in await proposals.waiting(home)]


async def approve_all(home):
    ids = [each.id for each in await proposals.waiting(home)]
    return [await proposals.approve(home, await proposals.get(home, id)) for id in ids]


def circle(home, *words):
    return [sys.executable, "-m", "circle_tui", "--home", str(home.path), *map(str, words)]


async def killed_in_call(agent, n, words):
    process = await asyncio.create_subprocess_exec(*words)
    try:
        await agent.prompted(n)
    finally:
        process.kill()
        await process.wait()


def claude(role, content, **more):
    message = {"role": role, "content": content}
    return {"type": role, "sessionId": "c-1", "cwd": "/nowhere", "message": message, **more}


def codex(role, *texts, **more):
    kind = "output_text" if role == "assistant" else "input_text"
    content = [{"type": kind, "text": text} for text in texts]
    item = {"type": "message", "role": role, "content": content, **more}
    return {"type": "response_item", "payload": item}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)
