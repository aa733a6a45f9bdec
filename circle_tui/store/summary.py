"""What the index keeps of one revision."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from circle_tui.checks import excerpts, front_matter, marks, text, wikilinks
from circle_tui.checks.content import text_of
from circle_tui.checks.marks import Marks
from circle_tui.format.kinds import OWN_KEY as OWN_KEY
from circle_tui.format.kinds import Kind
from circle_tui.format.objects import Load, Obj

MAX_TITLE = 200


class Summary(NamedTuple):
    """`heading` and `body` are what search reads; the body proper begins at `start`."""

    title: str
    heading: str = ""
    body: str = ""
    tags: tuple[str, ...] = ()
    start: int = 0
    marks: Marks = Marks()
    date: str = ""


def summarise(revision: Obj, load: Load) -> Summary:
    body = text_of(revision, load)
    if revision.kind is Kind.NOTE:
        return _note(revision, body)
    if revision.kind is Kind.ENTRY:
        return _entry(revision, body, load)
    if revision.kind is Kind.MEMORY:
        return Summary(revision.name, revision.name, body)
    return Summary(revision.name or "/")


def title_of(statement: str) -> str:
    return text.shortened(" ".join(statement[: MAX_TITLE * 2].split()), MAX_TITLE)


def own_data(entry: Obj) -> dict[str, Any]:
    own = entry.body["content"]["data"].get(OWN_KEY)
    return own if isinstance(own, dict) else {}


def quoted_project(entry: Obj, load: Load) -> str | None:
    """The key of the project whose file it quotes."""
    for ground in entry.body.get("grounds", ()):
        cited = load(ground["source"]) if "source" in ground else None
        plain = cited and cited.body.get("media_type") == text.PLAIN
        if cited and plain and (origin := excerpts.provenance(text_of(cited, load))):
            return origin.project
    return None


def links_in(revision: Obj, body: str) -> list[wikilinks.Wikilink]:
    """`body` is the revision's text. In code or JSON, double brackets mean something else."""
    if (
        "[[" in body
        and text.essence(revision.body.get("media_type", text.MARKDOWN)) == text.MARKDOWN
    ):
        return wikilinks.find(body)
    return []


def _note(note: Obj, body: str) -> Summary:
    stem = PurePosixPath(note.name).stem
    if text.essence(note.body["media_type"]) != text.MARKDOWN:
        return Summary(stem, stem, body)
    front = front_matter.read(body)
    title = front.title[:MAX_TITLE] or stem
    heading = title if stem.replace("-", " ").lower() in title.lower() else f"{title} {stem}"
    return Summary(title, heading, body, front.tags, front.end, front.marks, front.date)


def _entry(entry: Obj, statement: str, load: Load) -> Summary:
    data = entry.body["content"]["data"]
    own = own_data(entry)
    tags, said = own.get("tags"), marks.read(own)
    # A search for "stale" or "high" is not one for every entry so marked.
    told = [tags, said.reason, said.correction, list(said.criteria)]
    searched = [{name: value for name, value in data.items() if name != OWN_KEY}, told]
    quotations = [load(g["quotation"]).data.decode(errors="replace") for g in entry.body["grounds"]]
    return Summary(
        title_of(statement),
        body="\n".join([statement, *quotations, *_strings(searched)]),
        tags=tuple(tag for tag in tags if isinstance(tag, str)) if isinstance(tags, list) else (),
        marks=said,
    )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield name
            yield from _strings(member)
    elif isinstance(value, list):
        for member in value:
            yield from _strings(member)
    elif value is not None:
        yield str(value)
