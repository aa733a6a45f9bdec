"""Small packs, and publishing them as a `Member`."""

import json

from circle_tui.checks import packs
from circle_tui.format import wire


def skill(name, **more):
    files = {"SKILL.md": f"---\nname: {name}\ndescription: For tests.\n---\nDo it.\n", **more}
    return {
        path: packs.File(data if isinstance(data, bytes) else data.encode())
        for path, data in files.items()
    }


def workflow(name):
    return skill(name, **{path: json.dumps({}) for path in packs.WORKFLOW_FILES})


def bundled(tree, version="0.1.0"):
    from circle_tui.checks import skills

    return packs.bundle(*packs.pack(tree, skills.read(tree["SKILL.md"].data), version))


async def send(member, bundle, audience):
    url = f"http://127.0.0.1{wire.PACKS}"
    return await member.http.post(url, content=bundle, params={"audience": audience})


async def publish(member, tree, audience, version="0.1.0"):
    return await send(member, bundled(tree, version), audience)
