import asyncio
import re
import threading

import pytest

from circle_tui.services import failures, meaning, settings
from circle_tui.services.briefing import recall
from circle_tui.services.knowledge import search
from circle_tui.services.meaning.models import Model
from circle_tui.services.transfer import importing
from circle_tui.store import index
from tests.meaning.conftest import CONCEPTS, write_embedder
from tests.support import delete, edit, note, write_files

pytestmark = pytest.mark.usefixtures("models")


async def filled(home, files):
    folder = write_files(home.path.parent / "notes", files)
    await importing.import_paths(home, [folder], into="/")
    await meaning.embed(home)


async def names(home, text, *args, **options):
    return [hit.item.name for hit in (await search.search(home, text, *args, **options)).hits]


async def test_other_words_for_the_same_are_found_after_the_same_words(home):
    await filled(home, {"a.md": "my car", "b/b.md": "an automobile", "c.md": "猫", "d.md": "rain"})
    assert await names(home, "car") == ["a.md", "b.md"]
    assert await names(home, "car", search.Filters(folder="/b")) == ["b.md"]
    assert await names(home, "car", limit=1, offset=1) == ["b.md"]
    assert await names(home, "car", typing=True) == await names(home, "car", by_meaning=False)
    assert await names(home, "car", typing=True) == ["a.md"]
    assert await names(home, "nonsense") == []
    assert (await search.search(home, "car")).notice == ""
    results = await search.search(home, "kitten")
    assert [hit.item.name for hit in results.hits] == ["c.md"]
    assert "nearest in meaning" in results.notice


async def test_a_long_note_opens_at_the_passage_that_means_it(home):
    filler = "filler " * 270
    await filled(home, {"a.md": f"# One\n{filler}rain\n# Two\n{filler}cash\n# Three\n{filler}cat"})
    [hit] = (await search.search(home, "money")).hits  # the word is past the model's first window
    assert hit.part.heading == "Two"


async def test_what_waits_is_not_buried_and_old_meanings_go(home):
    await filled(home, {"a.md": "the car is old and slow", "b.md": "automobile", "c.md": "kitten"})
    await note(home, "/new.md", "car car")
    await edit(home, "/b.md", "drizzle")
    results = await search.search(home, "car")
    assert [hit.item.name for hit in results.hits] == ["new.md", "a.md"]
    assert "2 items" in results.notice and "circle embed" in results.notice
    await meaning.embed(home)
    await delete(home, "/c.md")
    assert (await names(home, "rain"), await names(home, "cat")) == (["b.md"], [])
    await home.store.write(index.rebuild)
    await note(home, "/last.md", "cash")
    await meaning.embed(home)
    assert (await names(home, "rain"), await names(home, "money")) == (["b.md"], ["last.md"])


@pytest.mark.parametrize(
    ("name", "coherent", "lifted"),
    [("day {}.md", True, True), ("day {}.md", False, False), ("{0}-{1}.md", True, False)],
)
async def test_a_neighbour_counts_only_in_a_series_that_hangs_together(
    home, name, coherent, lifted
):
    def called(n):
        return name.format(n, chr(ord("a") + n))

    topics = ["cat", "money", "rain", "decisive"]
    files = {called(n): topics[n // 6 if coherent else n % 4] for n in range(24)}
    files[called(9)] += " lease deadline"
    files[called(10)] += " deadline in spring"  # next by number, though not by the alphabet
    files[called(20)] += " deadline soon"
    settings.change(home.path, "rerank_model", "")
    await filled(home, files)
    order = [9, 10, 20] if lifted else [9, 20, 10]
    assert await names(home, "lease deadline") == [called(n) for n in order]


async def test_the_reranker_reorders_but_an_english_one_leaves_chinese_alone(home):
    files = {"a.md": "plan b", "b.md": "plan b decisive", "c.md": "备份数据库的办法" * 9}
    await filled(home, files | {"d.md": "备份数据库的办法" * 9 + " decisive"})
    assert await names(home, "the plan", by_meaning=False) == ["a.md", "b.md"]
    assert await names(home, "the plan") == ["b.md", "a.md"]
    assert await names(home, "备份") == ["c.md", "d.md"]


@pytest.mark.parametrize("part", ["embedder", "reranker"])
@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("x")])
async def test_a_broken_model_costs_one_notice_and_no_match(
    home, open_machine, models, part, damage
):
    await filled(home, {"a.md": "car", "b.md": "automobile"})
    graph = models / part / "model.onnx"
    good = graph.read_bytes()
    damage(graph)
    later = await open_machine("home")
    for _again in range(2):
        results = await search.search(later, "my car")
        expected = ["a.md"] if part == "embedder" else ["a.md", "b.md"]
        assert [hit.item.name for hit in results.hits] == expected
        assert len(results.remarks) == 1 and "degraded" in results.notice
        assert re.search(f"The model .*{part}", results.notice)
    assert failures.read(home.path).totals == {"meaning": 1}
    assert (await meaning.state(home)).state == "degraded"
    graph.write_bytes(good)
    assert (await search.search(later, "my car")).notice == ""
    assert (await meaning.state(home)).state == "active"


async def test_a_mistyped_folder_for_a_model_is_named(home):
    await filled(home, {"a.md": "car"})
    settings.change(home.path, "embedding_model", "~models/mine")
    results = await search.search(home, "my car")
    assert [hit.item.name for hit in results.hits] == ["a.md"]
    assert "~models/mine" in results.notice


@pytest.mark.parametrize("name", ["TASK-27", "max_retries", "C++", "lib/io.py"])
async def test_a_name_is_looked_up_by_its_words_alone(home, name):
    files = {"a.md": f"{name} car", "b.md": f"{name} car decisive", "c.md": "automobile"}
    await filled(home, files)
    assert await names(home, name) == ["a.md", "b.md"]
    assert await names(home, f"{name} car") == ["a.md", "b.md", "c.md"]
    assert await names(home, f"which car has {name}") == ["b.md", "a.md", "c.md"]


async def test_the_matches_of_one_word_keep_their_order_and_come_first(home):
    files = {"a.md": "car car", "b.md": "car car decisive", "c.md": "car " + "rain " * 200}
    await filled(home, files | {"d.md": "automobile automobile decisive"})
    assert await names(home, "car") == ["a.md", "b.md", "c.md", "d.md"]


async def test_nonsense_finds_nothing(home, models):
    # As in real models, what is unknown is a little like everything.
    write_embedder(models / "embedder", [[*concept, "[UNK]"] for concept in CONCEPTS[:2]])
    await filled(home, {"a.md": "car", "b.md": "kitten"})
    assert await names(home, "asdfghjkl") == await names(home, "xqzvw plmokn") == []
    assert await names(home, "automobile") == ["a.md"]


async def test_a_word_that_means_something_is_no_typo(home):
    await filled(home, {"a.md": "money", "b.md": "the cast"})
    results = await search.search(home, "cash")
    assert ([hit.item.name for hit in results.hits], results.instead) == (["a.md"], "")
    assert (await search.search(home, "moeny")).instead == "money"
    assert await names(home, "CASE-4711") == []  # a name is not respelled


async def test_an_agent_does_not_wait_for_the_models(home, open_machine, tmp_path, monkeypatch):
    await filled(home, {"a.md": "car", "b.md": "automobile"})
    later, go_on, load = await open_machine("home"), threading.Event(), Model.__init__
    monkeypatch.setattr(Model, "__init__", lambda *how: go_on.wait(5) and load(*how))

    async def ask():
        return await recall.find(later, tmp_path, "car", search.EVERYTHING, 10, "")

    early = await ask()
    go_on.set()
    assert len(early["results"]) == 1 and "loading" in early["notice"]
    async with asyncio.timeout(20):
        while "notice" in (reply := await ask()):
            pass
    assert len(reply["results"]) == 2


async def test_a_few_notes_that_hang_together_by_chance_are_no_series(home):
    topics = ["cat"] * 3 + ["money"] * 3 + ["rain"] * 3  # six of eight: one time in seven
    files = {f"ticket {n}.md": topic for n, topic in enumerate(topics)}
    files["ticket 3.md"] += " lease deadline"
    files["ticket 4.md"] += " deadline in spring"
    files["ticket 8.md"] += " deadline soon"
    settings.change(home.path, "rerank_model", "")
    await filled(home, files)
    assert await names(home, "lease deadline") == [f"ticket {n}.md" for n in (3, 8, 4)]
