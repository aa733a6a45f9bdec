"""Times checked runs through the MCP tools: `python -m tests.benchmarks.runs`."""

import asyncio
import gc
import statistics
import tempfile
import time
from pathlib import Path

from mcp import Client

from circle_tui.services import packs, workflows
from circle_tui.services.home import open_home
from circle_tui.tools.server import build


def answer(n):
    action = {"task": "Ship it", "said": f"ships part {n}", "owner": "Ann", "due": None}
    return {"item": n, "answer": {"actions": [action]}}


async def one_run(home, size, round_):
    notes = "".join(f"## {round_}.{n}\n- [ ] Ann ships part {n}\n" for n in range(1, size + 1))
    steps = {
        "start": ("workflow_start", {"workflow": "meeting-actions", "texts": {"notes": notes}}),
        "submit all but one": ("workflow_submit", {"items": [answer(n) for n in range(1, size)]}),
        "read a page": ("workflow_read", {}),
        "submit one": ("workflow_submit", {"items": [answer(size)]}),
    }
    took = {}
    async with Client(build(home, home.path)) as client:
        for name, call in steps.items():
            began = time.process_time()
            result = await client.call_tool(*call)
            took[name] = time.process_time() - began
            assert not result.is_error, result.content
    assert result.structured_content["counts"]["delivered"] == size
    return took


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with open_home(Path(folder)) as home:
            await packs.save(home, await packs.add(home, workflows.shipped()["meeting-actions"]))
            for size in (20, 5000):
                runs = [await one_run(home, size, f"{size}.{n}") for n in range(3)]
                for step in runs[0]:
                    median = statistics.median(run[step] for run in runs)
                    print(f"{size} items, {step}: {median * 1000:.0f} ms of CPU")


if __name__ == "__main__":
    gc.set_threshold(50_000)  # as `circle mcp` sets it
    asyncio.run(main())
