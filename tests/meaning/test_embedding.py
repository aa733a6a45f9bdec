import asyncio
import json
import subprocess
import sys
import threading

import numpy as np
import pytest
from safetensors.numpy import save_file

from circle_tui.errors import CircleError
from circle_tui.services import failures, meaning, settings
from circle_tui.services.knowledge import search
from circle_tui.services.meaning import embedding, fetching
from circle_tui.services.meaning.models import Embedder
from circle_tui.services.transfer import importing
from tests.cli.conftest import Circle
from tests.meaning.conftest import CONCEPTS, write_embedder, write_tokenizer
from tests.support import delete, edit, note, write_files

pytestmark = pytest.mark.usefixtures("models")


async def kept(home):
    return await home.store.read(lambda db: db.value("SELECT count(*) FROM vectors"))


async def many(home, count):
    files = {f"{n}.md": f"car {n}" for n in range(count)}
    await importing.import_paths(home, [write_files(home.path.parent / "notes", files)])


async def test_cost_follows_the_change_and_deleted_text_leaves_nothing(home, embedded):
    assert (await meaning.state(home)).state == "without_input"
    text = "".join(f"# {word}\n{f'{word} ' * 300}\n" for word in ("cat", "car", "rain"))
    await note(home, "/long.md", text)
    await note(home, "/short.md", "cash")
    assert (await meaning.state(home))[:3] == ("without_input", 0, 2)
    assert (await meaning.embed(home), len(embedded)) == (2, 4)
    await edit(home, "/long.md", text + "more")
    assert (await meaning.embed(home), len(embedded)) == (1, 5)
    assert embedded[-1].endswith("more")
    await delete(home, "/long.md")
    assert (await kept(home), (await meaning.state(home))[:3]) == (1, ("active", 1, 0))
    settings.change(home.path, "embedding_model", "")
    assert (await meaning.state(home)).state == "disabled"


async def test_it_resumes_and_two_workers_share_the_work(home, open_machine, embedded, monkeypatch):
    monkeypatch.setattr(embedding, "BATCH", 4)
    await many(home, 20)

    def interrupt(done, total):
        if done:
            raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        await meaning.embed(home, interrupt)
    assert await kept(home) == 4
    done = await asyncio.gather(meaning.embed(home), meaning.embed(await open_machine("home")))
    assert (sum(done), len(embedded), await kept(home)) == (16, 20, 20)


async def test_writing_and_searching_go_on_while_a_model_runs(home, monkeypatch):
    await note(home, "/a.md", "car")
    started, go_on, vector = threading.Event(), threading.Event(), Embedder.vector

    def held(self, text, role):
        if role == "passage":
            started.set()
            assert go_on.wait(20)
        return vector(self, text, role)

    monkeypatch.setattr(Embedder, "vector", held)
    work = asyncio.create_task(meaning.embed(home))
    assert await asyncio.to_thread(started.wait, 20)
    await edit(home, "/a.md", "rain")
    assert (await search.search(home, "rain")).hits
    go_on.set()
    await work
    assert (await search.search(home, "drizzle")).hits
    assert not (await search.search(home, "automobile")).hits


async def test_the_background_follows_changes_and_another_model(home, models, monkeypatch):
    monkeypatch.setattr(meaning, "LOOK_SECONDS", 0.01)

    async def comes_to_find(text):
        async with asyncio.timeout(20):
            while not (await search.search(home, text)).hits:
                await asyncio.sleep(0.01)

    work = asyncio.create_task(meaning.keep_embedded(home))
    try:
        await note(home, "/a.md", "car")
        await comes_to_find("automobile")
        other = write_embedder(models / "other", [["car", "cash"], *CONCEPTS[1:2]])
        settings.change(home.path, "embedding_model", str(other))
        await comes_to_find("cash")
    finally:
        work.cancel()
        await asyncio.wait([work])


async def test_a_model_that_cannot_be_fetched_is_reported(home):
    await note(home, "/a.md", "car")
    settings.change(home.path, "embedding_model", "nobody/nothing")  # the client is set offline
    with pytest.raises(CircleError, match="Cannot get the model nobody/nothing"):
        await meaning.embed(home)
    results = await search.search(home, "car")
    assert results.hits and "nobody/nothing" in results.notice
    assert failures.read(home.path).totals == {"meaning": 1}


def test_the_commands_lead_from_an_import_to_full_quality(tmp_path):
    circle = Circle(tmp_path / "home")
    notes = write_files(tmp_path / "notes", {"a.md": "car", "b.md": "automobile"})
    assert "circle embed" in circle.run("import", notes).stderr
    run = [sys.executable, "-X", "importtime", "-m", "circle_tui", "--home", circle.home]
    early = subprocess.run(
        [*run, "search", "car", "--json"], capture_output=True, text=True, check=True
    )
    assert len(json.loads(early.stdout)) == early.stderr.count("circle embed") == 1
    assert "numpy" not in early.stderr
    assert circle("embed") == {"embedded": 2, "waiting": 0, "done": 2}
    assert (len(circle("search", "car")), len(circle("search", "car", "--words"))) == (2, 1)
    assert circle.run("search", "car").stderr == ""


@pytest.mark.parametrize("damaged", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_download_is_fetched_again(tmp_path, monkeypatch, damaged):
    forced = []

    def download(name, allow_patterns, force_download=False):
        write_tokenizer(tmp_path)
        save_file({"weight": np.ones(2)}, tmp_path / "model.safetensors")
        if not forced:
            (tmp_path / damaged).write_bytes((tmp_path / damaged).read_bytes()[:-4])
        forced.append(force_download)
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    for _again in range(2):
        fetching.download("some/model")
    assert forced == [False, True, False]
