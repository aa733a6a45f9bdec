import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.search.snippets import Highlighter
from circle_tui.search.tokens import TOKENIZER, parse_query
from circle_tui.services.knowledge import browse, edits, entries
from circle_tui.services.knowledge.search import Filters, search
from tests.support import delete, do, edit, note, remember

NOTES = {
    "path": "The reader is in lib/io.py today.",
    "parts": "A lib for io, in py. Version 3, task 1 of 4, with 27 retries at max.",
    "version": "Shipped as v3.1.4 last week.",
    "ticket": "See TASK-27 for why.",
    "setting": "Set max_retries to five.",
    "backup": "每天晚上备份数据库",
    "dessert": "Crème brûlée, Straße",
    "staging": "Staging listens on port 8443",
    "plain": "C is small. C is old. C is C.",
    "plus": "We also write C++ here, now and then.",
    "sharp": "And C# at work.",
    "negation": "It is NOT so, and a:b holds.",
}


async def found(home, query, **filters):
    return [hit.item.title for hit in (await search(home, query, Filters(**filters))).hits]


@pytest.mark.parametrize(
    ("query", "title", "marked"),
    [
        ("lib/io.py", "path", "lib io py"),
        ("v3.1.4", "version", "v3 1 4"),
        ("TASK-27", "ticket", "TASK 27"),
        ("max_retries", "setting", "max retries"),
        ("备份", "backup", "备份"),
        ("什么时候备份数据库？", "backup", "备份数据库"),
        ("creme", "dessert", "Crème"),
        ("ＳＴＲＡＳＳＥ", "dessert", "Straße"),
        ("which port does staging use?", "staging", "Staging port"),
        ('"listening', "staging", "listens"),
        ("C++", "plus", "C++"),
        ("c#", "sharp", "C#"),
        ("NOT", "negation", "NOT"),
        ("a:b", "negation", "a b"),
    ],
)
async def test_a_query_finds_its_note_first_and_marks_the_words(home, query, title, marked):
    for name, text in NOTES.items():
        await note(home, f"/{name}.md", text)
    item, snippet, *_ = (await search(home, query)).hits[0]
    assert item.title == title
    assert " ".join(snippet.text[start:end] for start, end in snippet.marks) == marked


@given(st.text() | st.text('"*^-+:() ANDORNEA{}备#\0'), st.booleans())
def test_no_query_is_syntax(text, typing):
    query = parse_query(text, typing=typing)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE t USING fts5(body, tokenize='{TOKENIZER}')")
        assert (
            not query.expression
            or db.execute("SELECT * FROM t(?)", [query.expression]).fetchall() == []
        )
    snippet = Highlighter(query).snippet(text)
    assert all(0 <= start < end <= len(snippet.text) for start, end in snippet.marks)


async def test_the_index_follows_edits_renames_and_deletes(home):
    await note(home, "/a.md", "walrus")
    await edit(home, "/a.md", "narwhal")
    assert (await found(home, "walrus"), await found(home, "narwhal")) == ([], ["a"])
    await do(home, edits.rename, "/a.md", "arctic.md")
    assert await found(home, "arctic") == ["arctic"]
    await delete(home, "/arctic.md")
    assert await found(home, "narwhal arctic") == []


async def test_filters(home):
    await note(home, "/a/b/one.md", "---\ntags: [sea]\n---\nwalrus tusks")
    await note(home, "/a b/two.md", "walrus")
    await remember(home, "three", "walrus")
    await do(home, entries.add, "four", source="/a/b/one.md", quote="walrus tusks")
    await do(home, entries.add, "five walrus", applies={"os": "linux"})
    assert len(await found(home, "walrus")) == 5
    assert await found(home, "walrus", folder="/a") == ["one"]
    assert await found(home, "walrus", kind="memory") == ["three"]
    assert await found(home, "walrus", status="verified") == ["four"]
    assert await found(home, "walrus", tag="sea") == ["one"]
    assert await found(home, "walrus", applies={"os": "linux"}) == ["five walrus"]
    assert await found(home, "walrus", applies={"os": "mac"}) == []


async def test_pages_cover_every_match_once(home):
    for n in range(5):
        await note(home, f"/{n}.md", "walrus")
    pages = [await search(home, "walrus", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [page.more for page in pages] == [True, True, False]
    assert sorted(hit.item.title for page in pages for hit in page.hits) == list("01234")


async def test_conflicts_are_left_out_and_counted(home):
    await note(home, "/calm.md", "walrus")
    seen = await note(home, "/a.md", "base")
    await edit(home, "/a.md", "walrus")
    await do(home, edits.keep_both, seen, "narwhal")
    for query, titles in (("walrus", ["calm"]), ("narwhal", [])):
        results = await search(home, query)
        assert ([hit.item.title for hit in results.hits], results.left_out) == (titles, 1)
    assert (await browse.get(home, "/a.md")).status == "conflict"


async def test_a_word_still_being_typed_matches(home):
    await note(home, "/a.md", "the deployment runbook")
    [hit] = (await search(home, "runb", typing=True)).hits
    assert hit.snippet.marks == [(15, 22)]


async def test_the_snippet_comes_from_deep_in_a_long_note(home):
    await note(home, "/a.md", "filler words\n" * 9000 + "The walrus is here.\n" + "more\n" * 100)
    [hit] = (await search(home, "walrus")).hits
    assert (hit.snippet.text[:19], hit.snippet.line) == ("The walrus is here.", 9001)


async def test_a_thai_word_is_found_inside_unspaced_text(home):
    await note(home, "/backup.md", "เราสำรองฐานข้อมูลทุกคืนก่อนเที่ยงคืน")
    await note(home, "/lunch.md", "วันนี้กินข้าวกลางวันที่ร้านใหม่")
    for word, path in [("ข้อมูล", "backup"), ("สำรอง", "backup"), ("ร้าน", "lunch"), ("กิน", "lunch")]:
        (hit,) = (await search(home, word)).hits
        assert hit.item.path == f"/{path}.md"
        assert [hit.snippet.text[a:b] for a, b in hit.snippet.marks] == [word]
