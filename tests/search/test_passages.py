from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from circle_tui.errors import CircleError
from circle_tui.search import sections, spans
from circle_tui.services.briefing import recall
from circle_tui.services.knowledge import entries, evidence
from circle_tui.services.knowledge.search import EVERYTHING, search
from circle_tui.services.upkeep import doctor
from tests.support import delete, do, edit, note

FILLER = "Nothing of note happens in this paragraph, at some length.\n\n" * 20
WALRUS = "## Feeding\n\nThe walrus eats clams. Keep the pool cold.\nA walrus needs clams daily."
BOOK = "# Handbook\n\nKeep the pool cold.\n\n" + "".join(
    f"{WALRUS}\n\n" if n == 7 else f"## Part {n}\n\n{FILLER}" for n in range(12)
)
FIRST = BOOK[: BOOK.index(WALRUS)].count("\n") + 1
PIECES = ["# One\n", "## Two ##\r\n", "```\n", "\n", "word ", "很长的句子。" * 9, "x" * 150, "\r\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_passages_make_up_the_text_and_their_spans_read_them_back(text):
    passages = sections.split(text, size=100)
    assert "".join(text[each.start : each.end] for each in passages) == text
    assert all(a.start < a.end == b.start for a, b in pairwise(passages))
    for each in passages:
        assert each.end - each.start <= 100
        if inside := text[each.start : each.end].rstrip():
            span = spans.covering(text, each.start, each.end)
            assert span[:2] == (each.first_line, each.last_line)
            assert spans.in_address(f"rev:00#{span}").of(text).rstrip() == inside


def test_a_comment_in_code_is_no_heading_and_a_lone_heading_joins_the_next():
    text = f"# Guide\n## C#\n{FILLER}```sh\n# install\n```\n## Next ##\n{FILLER}"
    assert [each.heading for each in sections.split(text)] == ["C#", "Next"]
    assert len(sections.split("# a\nword word word word word word word word\n" * 9000)) <= 1024


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
async def test_one_good_section_beats_a_short_note_that_mentions_the_words(home, ending):
    await note(home, "/book.md", BOOK.replace("\n", ending))
    await note(home, "/short.md", "We saw a walrus once, and later had clams. " + FILLER[:200])
    book, short = (await search(home, "walrus clams")).hits
    assert (book.item.name, book.snippet.line) == ("book.md", FIRST + 2)
    assert book.part.label == f"Feeding, lines {FIRST}–{FIRST + 3}"
    assert short.part is None and "#" not in short.address
    [whole] = (await search(home, "handbook")).hits
    assert whole.snippet.line == 1
    assert [hit.part for hit in (await search(home, "today")).hits] == [None, None]


async def test_an_agent_reads_and_quotes_the_passage(home, tmp_path):
    await note(home, "/book.md", BOOK)
    [hit] = (await recall.find(home, tmp_path, "walrus", EVERYTHING, 5, ""))["results"]
    assert (hit["section"], hit["lines"]) == ("Feeding", [FIRST, FIRST + 3])
    entry = await do(home, entries.add, "Cold", source=hit["address"], quote="Keep the pool cold.")
    [ground] = await evidence.grounds(home, entry.id)
    assert ground.verified and ground.lines == (FIRST + 2, FIRST + 2)

    await edit(home, "/book.md", "A new first line.\n" + BOOK)
    read, whole = await recall.read(home, tmp_path, hit["address"], ""), hit["address"][:20]
    assert read["text"] == WALRUS and f"Read {whole} for the whole" in read["note"]
    assert (await recall.read(home, tmp_path, whole, ""))["text"].startswith("# Handbook")
    for span in ("L9000", "L0", "L5-L2"):
        with pytest.raises(CircleError, match="has lines 1 to"):
            await recall.read(home, tmp_path, f"{whole}#{span}", "")


async def test_a_deleted_long_note_leaves_no_word_behind(home):
    await note(home, "/book.md", BOOK)
    await edit(home, "/book.md", BOOK.replace("walrus", "narwhal"))
    assert [len((await search(home, word)).hits) for word in ("walrus", "narwhal")] == [0, 1]
    assert await doctor.examine(home) == []
    await delete(home, "/book.md")
    left = "SELECT (SELECT count(*) FROM vocabulary), (SELECT count(*) FROM dates)"
    assert await home.store.read(lambda db: db.run(left).fetchone()) == (0, 0)
    assert (await search(home, "paragraph narwhal feeding")).hits == []
