import asyncio
import re
from contextlib import closing

from circle_tui.hub.server import Hub, running
from circle_tui.services.remote import sync
from tests.hub.purging import confirm, set_password
from tests.support import note, settle
from tests.sync.processes import Processes, result


def test_without_a_hub(circle):
    assert circle.refusal("sync", "mode")["code"] == "unbound"
    assert circle.run("sync", "mode", "off").exit_code == 2


async def test_going_local_and_back_through_a_real_hub(home, circle, tmp_path):
    def run(command, *words):
        return asyncio.to_thread(command, "sync", "mode", *words)

    await note(home, "/a.md", "only here\n")
    with closing(Hub(tmp_path / "hub")) as hub:
        token = hub.add_user("me")
        set_password(hub, "me")
        async with running(hub) as url, Processes() as processes:
            await asyncio.to_thread(circle, "connect", url, "--token-stdin", "--yes", input=token)
            await settle(home)
            unasked = await run(circle.run, "local")
            assert unasked.exit_code == 1 and "erases its copy" in unasked.stderr
            assert (await run(circle))["mode"] == "hub"

            waiting = await processes.sync(home, "mode", "local", "--yes")
            [page] = re.findall(r"http\S+", (await waiting.stderr.readline()).decode())
            await confirm(hub, page, "me")
            assert b"has erased" in await waiting.stderr.readline()
            assert (await result(waiting))["mode"] == "local"
            assert all(b"only here" not in f.read_bytes() for f in (tmp_path / "hub").iterdir())
            assert (await sync.status(home)).state == "local_only"

            unasked = await run(circle.run, "hub")
            assert unasked.exit_code == 1 and "1 note" in unasked.stderr
            assert (await run(circle))["mode"] == "local"
            back = await run(circle, "hub", "--yes")
            assert (back["mode"], back["agreed"], back["used_bytes"]) == ("hub", True, 0)
            assert await settle(home) == ["synced"]
