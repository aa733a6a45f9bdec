"""Small packs, and publishing them as a `Member`."""

import json

from circle_tui.checks import packs, skills
from circle_tui.format import wire


def skill(name, **more):
    files = {"SKILL.md": f"---\nname: {name}\ndescription: For tests.\n---\nDo it.\n", **more}
    return {
        path: packs.File(data if isinstance(data, bytes) else data.encode())
        for path, data in files.items()
    }


def workflow(name, review=False):
    """Each line of `list` gets a `word` that is written in it."""
    files = {
        "workflow.json": {"inputs": {"list": {}}, "subject": {"input": "list", "split": "line"}},
        "slots.schema.json": {"type": "object", "required": ["word"]},
        "checks.json": {"checks": [{"id": "said", "kind": "quote", "field": "$.word"}]},
        "requirements.json": {
            "requirements": [
                {"id": "true", "text": "It is there.", "checks": ["said"], "review": review}
            ]
        },
    }
    return skill(name, **{path: json.dumps(value) for path, value in files.items()})


async def start(member, text, key, pack="flow", **more):
    file = (await member.write(input={"text": text}))["input"]["file"]
    arguments = {"pack": pack, "client_key": key, "inputs": {"list": file}}
    return await member.call("start_run", arguments | more)


def bundled(tree, version="0.1.0"):
    return packs.bundle(*packs.pack(tree, skills.read(tree["SKILL.md"].data), version))


async def send(member, bundle, audience):
    url = f"http://127.0.0.1{wire.PACKS}"
    return await member.http.post(url, content=bundle, params={"audience": audience})


async def publish(member, tree, audience, version="0.1.0"):
    return await send(member, bundled(tree, version), audience)
