import pytest

from circle_tui.checks import wikilinks
from circle_tui.services.knowledge import edits, entries, links
from tests.support import delete, do, edit, note

VAULT = ["/v/Plan.md", "/v/a/Plan.md", "/v/a/b/Deep.md", "/v/c/Deep.md", "/w/Far.md", "/w/Deep.md"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("[[a]] ![[b.png]] [[a]]", [("a", "", ""), ("b.png", "", "")]),
        ("[[ a#Top | see ]] [[#^x]]", [("a", "Top", "see"), ("", "^x", "")]),
        ("| [[a\\|b]] |", [("a", "", "b")]),
        ("`[[a]]` ``x ` [[b]]`` \\[[c]] [[]] [[d\ne]]", []),
        ("````\n```\n[[a]]\n````\n[[b]]\n~~~\n[[c]]", [("b", "", "")]),
        ("a ` tick [[a]]", [("a", "", "")]),
    ],
)
def test_finds_links_outside_code(text, found):
    assert wikilinks.find(text) == found


@pytest.mark.parametrize(
    ("target", "folder", "meant"),
    [
        ("plan", "/v/a", "/v/Plan.md"),
        ("a/Plan.md", "/v/c", "/v/a/Plan.md"),
        ("./Plan", "/v/a", "/v/a/Plan.md"),
        ("../Plan", "/v/a/b", "/v/a/Plan.md"),
        ("./Plan", "/v/c", None),
        ("Deep", "/v/a", "/v/a/b/Deep.md"),
        ("Deep", "/v", "/v/c/Deep.md"),
        ("b/Deep", "/v", "/v/a/b/Deep.md"),
        ("/b/Deep", "/v", None),
        ("Far", "/v", "/w/Far.md"),
        ("lan", "/v", None),
    ],
)
def test_resolves_as_obsidian_does(target, folder, meant):
    assert wikilinks.resolve(target, folder, VAULT) == meant


async def test_links_follow_the_notes_that_exist_now(home):
    async def targets():
        return [link.item and link.item.path for link in (await links.of(home, "/v/a.md")).outgoing]

    async def backlinks(ref):
        return [item.label for item in (await links.of(home, ref)).backlinks]

    await note(home, "/v/a.md", "[[CAFE\u0301]] and [[missing]]")
    await note(home, "/v/test.sh", "if [[café]]; then")
    assert await targets() == [None, None]
    await note(home, "/v/x/café.md")
    await note(home, "/w/café.md")
    await do(home, entries.add, "See [[w/café]]")
    assert await targets() == ["/v/x/café.md", None]
    assert await backlinks("/v/x/café.md") == ["/v/a.md"]
    assert await backlinks("/w/café.md") == ["“See [[w/café]]”"]
    await do(home, edits.rename, "/v/x/café.md", "missing.md")
    await delete(home, "/w")
    assert await targets() == [None, "/v/x/missing.md"]
    await edit(home, "/v/a.md", "no links")
    assert await backlinks("/v/x/missing.md") == []


async def test_a_note_lists_the_live_entries_that_cite_it(home):
    await note(home, "/n.md", "words")
    kept, gone = [await do(home, entries.add, s, source="/n.md", quote="words") for s in "ab"]
    await delete(home, gone.id)
    assert (await links.of(home, "/n.md")).cited_by == [kept]
