import asyncio
from contextlib import closing
from unittest.mock import Mock

from circle_tui.errors import CircleError
from circle_tui.hub.server import Hub, running
from circle_tui.services.upkeep import erasing
from tests.cli.conftest import Circle
from tests.stored.traces import holders
from tests.support import delete, edit, note, remember, settle, text_of
from tests.sync.test_modes import UNASKED


async def test_two_erasures_through_a_real_hub_and_one_adoption(
    open_machine, tmp_path, monkeypatch
):
    a, b = await open_machine("a"), await open_machine("b")
    here, there, run = Circle(a.path), Circle(b.path), asyncio.to_thread
    with closing(Hub(tmp_path / "hub", settings=UNASKED)) as hub:
        token = hub.add_user("me")
        async with running(hub) as url:
            for circle in (here, there):
                await run(circle, "connect", url, "--token-stdin", "--yes", input=token)
            await note(a, "/Zanzibork/a.md", "One zanzibork, two ZANZIBORK.\n")
            await edit(a, "/Zanzibork/a.md", "A quillon.\n")
            await note(a, "/zanzibork.md", "The quillon of zanzibork.\n")
            await delete(a, "/zanzibork.md")
            await remember(a, "Words", "Say quillon.")
            await settle(a, b)
            await edit(b, "/Zanzibork/a.md", "A quillon.\nUnsent.\n")

            for word in ("zanzibork", "quillon"):
                told = await run(here, "erase", "--text", word, "--yes")
                assert "circle sync adopt" in told["remains"]
            assert (await run(there.refusal, "sync", "mode", "hub", "--yes"))["code"] == "dropped"
            assert (await run(there.refusal, "sync", "adopt"))["code"] == "needs_confirmation"
            with monkeypatch.context() as interrupted:
                interrupted.setattr(erasing, "wipe", Mock(side_effect=CircleError("cut", "Cut.")))
                await run(there.refusal, "sync", "adopt", "--yes")
            assert (await run(there, "sync", "adopt", "--yes"))["erased"]
            assert await settle(b, a) == ["synced", "synced"]
            assert await text_of(a, "/[erased]/a.md") == "A [erased].\nUnsent.\n"
            assert holders(tmp_path, "zanzibork") == holders(tmp_path, "quillon") == set()
