"""A kind of job for the queue's tests. Its calls leave lines in a file, as their effect."""

import asyncio
import os
import signal
import sys
from functools import partial
from pathlib import Path

from circle_tui.errors import CircleError
from circle_tui.services.background import job_running
from circle_tui.services.home import open_home
from circle_tui.store import activity


async def work(run):
    folder = run.home.path

    async def send(name):
        with (folder / "sent").open("a") as sent:
            print(name, await run.charged(), file=sent)
        if (folder / f"kill-{name}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if (broken := folder / f"fail-{name}").exists():
            raise CircleError("broken", broken.read_text() or "It broke.")
        while (folder / f"hold-{name}").exists():
            await asyncio.sleep(0.01)
        return name

    results = []
    for name in run.job.given:
        if name.startswith("ask"):
            results.append(await run.ask(name, f"{name}?"))
        else:
            writes = "Ann" if name == "write" else ""
            async with asyncio.TaskGroup() as group:
                call = group.create_task(
                    run.call(name, partial(send, name), writes=writes, then=_note)
                )
            results.append(call.result())
    await run.finish(lambda db: ("Done.", results))


def _note(db, reply):
    activity.record(db, 0, "then", reply)


async def _main(path, id):
    job_running.KINDS["test"] = "tests.groups.jobs_kind"
    async with open_home(Path(path)) as home:
        await job_running.follow(home, int(id))


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
