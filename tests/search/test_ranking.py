from datetime import date, timedelta

import pytest

from circle_tui.search import periods
from circle_tui.services.briefing import recall
from circle_tui.services.knowledge import browse, edits, entries, ranking
from circle_tui.services.knowledge.search import EVERYTHING, Filters, search
from circle_tui.services.transfer import importing
from circle_tui.store import vocabulary
from tests.support import do, edit, note, write_files


async def found(home, query, *filters, **options):
    return [hit.item.title for hit in (await search(home, query, *filters, **options)).hits]


async def fill(home, folder, texts):
    write_files(folder, {f"{name}.md": text for name, text in texts.items()})
    await importing.import_paths(home, [folder])


@pytest.mark.parametrize("most", [vocabulary.MOST_MATCHES, 0])
async def test_no_key_loses_the_word_being_typed(home, tmp_path, monkeypatch, most):
    monkeypatch.setattr(vocabulary, "MOST_MATCHES", most)
    words = "running configuration happiness deployment theme agreed generously dying".split()  # noqa: SIM905
    await fill(home, tmp_path / "n", {str(n): word for n, word in enumerate(words)} | {"c": "rug"})
    for n, word in enumerate(words):
        for end in range(1, len(word) + 1):
            results = await search(home, word[:end], typing=True)
            [hit] = [hit for hit in results.hits if hit.item.title == str(n)]
            assert hit.snippet.marks == [(0, len(word))] and not results.instead, word[:end]


async def test_a_stop_word_may_be_the_start_of_a_longer_one(home, tmp_path):
    others = {str(n): "The editor, the editor." for n in range(20)}
    await fill(home, tmp_path / "n", others | {"wanted": "An editor has a theme of its own."})
    assert (await found(home, "editor the", typing=True))[0] == "wanted"


async def test_a_query_without_hits_is_mended_and_says_so(home, tmp_path):
    await note(home, "/a/one.md", "Kubernetes deployment of the walrus, привет")
    await note(home, "/b/two.md", "walnut walrut")
    for typed, meant in [
        ("the Kuberentes", "the kubernetes"),
        ("deplyomnet", "deployment"),
        ("превет", "привет"),
    ]:
        results = await search(home, typed)
        assert (results.instead, results.hits[0].item.title) == (meant, "one")
    reply = await recall.find(home, tmp_path, "kubrenetes", EVERYTHING, 5, "")
    assert reply["searched_instead"] == "kubernetes"
    for query, filters in [("walrus", Filters("/b")), ("zzzzzz", EVERYTHING), ("ot", EVERYTHING)]:
        results = await search(home, query, filters)
        assert (results.hits, results.instead) == ([], "")


@pytest.mark.parametrize(
    ("phrases", "first", "end"),
    [
        ("yesterday|昨天|2026-04-14|april 14, 2026|14th of april 2026", "2026-04-14", "2026-04-15"),
        ("3 days ago|三天前|2026年4月12日|20260412", "2026-04-12", "2026-04-13"),
        ("last week|a week ago|上周|上个星期", "2026-04-06", "2026-04-13"),
        ("the past two weeks|last 2 weeks|最近两周", "2026-04-01", "2026-04-16"),
        ("in march 2026|in march|last month|2026年3月|三月份|上个月", "2026-03-01", "2026-04-01"),
        ("in december|去年12月|dec. 2025|2025-12", "2025-12-01", "2026-01-01"),
        ("last year|in 2025|去年|2025年", "2025-01-01", "2026-01-01"),
    ],
)
def test_times_are_read_in_both_languages(phrases, first, end):
    for phrase in phrases.split("|"):
        asked = periods.asked_for(f"deploy {phrase}?", date(2026, 4, 15))
        assert tuple(map(str, asked.period)) == (first, end), phrase


def test_what_only_looks_like_a_time_is_none():
    texts = (
        "port 2026|it may march|版本周期|2026-13-45|v2026.99.1|todays|last day of the month"
        "|the last week of a sprint|sign-in may fail|log in may time out|a bug in jan's code"
        "|一周前端周报|加上月份"
    )
    for text in texts.split("|"):
        assert periods.asked_for(text, date(2026, 4, 15)) is None, text


async def test_a_named_time_is_favoured_by_a_notes_own_date(home, tmp_path, monkeypatch):
    monkeypatch.setattr(ranking, "POOL", 3)
    week_ago = date.today() - timedelta(7)
    texts = {f"now{n}": "deploy, deploy" for n in range(4)} | {
        "dated": f"---\ndate: {week_ago}\n---\ndeploy",
        "titled": "# Standup 5 March 2020\ndeploy and so on",
        "20200410": "deploy and so on",
        "lunch": f"---\ncreated: {week_ago}T09:00\n---\nsoup",
    }
    await fill(home, tmp_path / "n", texts | {str(n): "other" for n in range(20)})
    assert (await found(home, "deploy"))[0] == "now0"
    for query in ("deploy last week", "上周 deploy"):
        titles = await found(home, query)
        assert titles[0] == "dated" and len(titles) == 7
    assert (await found(home, "deploy 2020年3月"))[0].startswith("Standup")
    assert (await found(home, "deploy in April 2020"))[0] == "20200410"
    for query in ("what did I do last week?", "上周我做了什么"):
        assert sorted(await found(home, query)) == ["dated", "lunch"]
    assert "from that time" in (await search(home, "zebra last week")).notice


async def test_moving_or_re_anchoring_does_not_make_an_entry_new(home):
    await note(home, "/a.md", "The port is 8443.\n")
    entry = await do(home, entries.add, "Port fact", source="/a.md", quote="port is 8443")
    await home.store.write(lambda db: db.run("UPDATE objects SET at = at - 7 * 86400").rowcount)
    await edit(home, "/a.md", "More.\nThe port is 8443.\n")
    assert (await browse.history(home, entry.id))[0].action == "anchored"
    await do(home, edits.rename, "/a.md", "b.md")
    assert await found(home, "last week") == ["Port fact"]
    assert await found(home, "today") == ["b"]


async def test_a_successor_stands_above_what_it_replaced_even_without_the_words(home, tmp_path):
    first = await do(home, entries.add, "We deploy with Capistrano")
    second = await do(home, entries.add, "Ansible does it", supersedes=first.id)
    await do(home, entries.add, "Nix now", supersedes=second.id)
    pages = [await found(home, "capistrano", limit=1, offset=n) for n in range(4)]
    assert pages == [["Nix now"], ["Ansible does it"], ["We deploy with Capistrano"], []]
    hits = (await recall.find(home, tmp_path, "capistrano", EVERYTHING, 5, ""))["results"]
    assert "superseded" not in hits[0]["caveat"]
    assert hits[1]["caveat"].startswith(f"superseded by “Nix now” {hits[0]['address']}")


async def test_log_lines_do_not_bury_a_conclusion_and_pages_hold_each_once(home, tmp_path):
    lines = {f"log{n}": "---\nlayer: log\n---\nflaky build, flaky build" for n in range(230)}
    conclusion = "---\nlayer: project\n---\nThe build fails because the cache is shared. "
    await fill(home, tmp_path / "n", lines | {"conclusion": conclusion + "Details. " * 50})
    titles = [
        t for n in range(0, 240, 40) for t in await found(home, "flaky build", limit=40, offset=n)
    ]
    assert titles.index("conclusion") == 2 and len(titles) == len(set(titles)) == 231
    assert titles == await found(home, "flaky build", limit=300)
    assert (await found(home, "flaky build", by_layer=True))[0] == "conclusion"
    assert await found(home, "build", Filters(layer="project")) == ["conclusion"]


async def test_words_that_stand_together_and_irregular_forms_count(home, tmp_path):
    between = "one two three four five six seven eight nine ten"
    texts = {"apart": f"pool {between} connection", "together": f"{between} connection pool"}
    await fill(home, tmp_path / "n", texts | {str(n): "We bought it." for n in range(5)})
    assert await found(home, "connection pool") == ["together", "apart"]
    assert (await search(home, "what did we buy?")).hits[0].snippet.marks == [(3, 9)]


async def test_a_common_word_is_not_outranked_by_what_it_begins(home, tmp_path, monkeypatch):
    monkeypatch.setattr(vocabulary, "MOST_MATCHES", 0)
    flows = {f"flow {n}": "The flow is steady." for n in range(12)}
    await fill(home, tmp_path / "n", flows | {"flowers": "They are red."})
    titles = await found(home, "flow", typing=True, limit=20)
    assert (titles[0], titles[-1]) == ("flow 0", "flowers")
