"""One reading of every note and entry, with the links between them, for all the checks to share."""

import posixpath
import re
from asyncio import CancelledError
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from threading import Event
from typing import NamedTuple, TypeVar

from circle_tui.checks import front_matter, prose, text, wikilinks
from circle_tui.checks.content import text_of
from circle_tui.format.canonical import normal_text
from circle_tui.search.tokens import fold
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item

T = TypeVar("T")

# With more unlinked notes than this, and fewer linked ones, a folder is a collection of pages.
MOST_UNLINKED = 20
_FEW = 20
# Circle keeps only text, so it cannot tell whether these are there. Nor is a placeholder a link.
_NO_NOTE = re.compile(
    r"\{\{|<%|\.(?:png|jpe?g|gif|svg|webp|avif|bmp|heic|pdf|mp[34]|m4a|wav|ogg|flac|mov|mkv|webm"
    r"|canvas|base|excalidraw|docx?|xlsx?|pptx?|zip|epub)$",
    re.IGNORECASE,
)
_VARIED = re.compile(r"[^\w+#]|_")
_TEMPLATES = re.compile(r"/_?templates(?:/|$)", re.IGNORECASE)


class Link(NamedTuple):
    """`wiki` tells `[[target]]` from `[label](target)`."""

    source: "Page"
    target: str
    wiki: bool


class Page:
    """A note or an entry. `linked` are those that it links to or quotes, or that do so to it."""

    def __init__(self, db: Db, item: Item) -> None:
        self.item, self.revision = item, db.load(item.revision)
        self.text = text_of(self.revision, db.load)
        self.is_note = item.kind == "note"
        media_type = self.revision.body.get("media_type", text.MARKDOWN)
        self.is_markdown = text.essence(media_type) == text.MARKDOWN
        self.folder = posixpath.dirname(item.path) if self.is_note else item.path
        self.top = _top(self.folder)
        self.stem = item.name.removesuffix(".md")
        self.linked: set[Page] = set()
        self.incoming: list[Link] = []
        self.quoted = False
        self.has_links = False

    @property
    def in_use(self) -> bool:
        """A log is never edited, and what is no longer current is kept as it was."""
        item = self.item
        settled = item.lifecycle == "current" and item.layer != "log" and not item.conflict
        return settled and not (self.is_note and _TEMPLATES.search(self.folder))

    @cached_property
    def start(self) -> int:
        """Where the front matter ends."""
        return front_matter.read(self.text).end if self.is_note and self.is_markdown else 0

    @cached_property
    def prose(self) -> str:
        return prose.of(self.text, self.start) if self.is_markdown else ""

    @cached_property
    def mentions(self) -> list[str]:
        return prose.names(self.prose)

    @cached_property
    def names(self) -> set[str]:
        return {squashed(self.stem), squashed(self.item.title)} - {""}


class Survey:
    """`woven` are the pages among which a missing link means something."""

    def __init__(self, db: Db, everywhere: bool, unwanted: Event) -> None:
        self.db, self._unwanted = db, unwanted
        wanted = "i.live AND i.kind IN ('note', 'entry')"
        found = sorted(items.select(db, wanted), key=lambda i: (i.path, i.title, i.id))
        excerpts = set(db.column("SELECT note FROM excerpts"))
        everything = {item.id: Page(db, item) for item in self.each(found)}
        self.pages = [page for id, page in everything.items() if id not in excerpts]
        self._called: dict[str, dict[str, Page]] = defaultdict(dict)
        for page in everything.values():
            if page.is_note:
                self._called[wikilinks.key(page.item.name)][page.item.path] = page
                self._called[_ending(page.item.path)][page.item.path] = page
        self._meant: dict[tuple[str, str], Page | None] = {}
        self.broken: list[Link] = []
        for page in self.each(self.pages):
            self._follow(page)
        for cited, entry in db.run("SELECT cited, entry FROM citations"):
            if cited in everything and entry in everything:
                everything[cited].quoted = True
                _join(everything[cited], everything[entry])
        self.notes = [page for page in self.pages if page.is_note]
        self.collections = {} if everywhere else self._collections()
        self.woven = [
            page
            for page in self.pages
            if page.in_use and page.is_markdown
            if not (page.is_note and page.top in self.collections)
        ]

    def each(self, many: Iterable[T]) -> Iterator[T]:
        """For a long loop, which ends the whole survey once nobody waits for it."""
        for one in many:
            if self._unwanted.is_set():
                raise CancelledError
            yield one

    def called(self, target: str) -> list[Page]:
        """Some of the notes with the name that `target` ends in, wherever they are."""
        return list(islice(self._called.get(wikilinks.key(target), {}).values(), _FEW))

    def meant(self, target: str, folder: str) -> Page | None:
        if (target, folder) not in self._meant:
            whole = posixpath.join(folder, target) if target.startswith(("./", "../")) else target
            notes = self._called.get(_ending(posixpath.normpath(whole)), {})
            # Thousands of folders may each have an `index.md`, so the likely places come first.
            name = target.removesuffix(".md") + ".md"
            places = (posixpath.join(above, name) for above in (folder, _top(folder), "/"))
            near = [path for path in map(posixpath.normpath, places) if path in notes]
            path = wikilinks.resolve(target, folder, near if len(notes) > _FEW else [])
            path = path or wikilinks.resolve(target, folder, list(notes))
            self._meant[target, folder] = notes.get(path or "")
        return self._meant[target, folder]

    def target_for(self, note: Page, source: Page, wiki: bool = True) -> str | None:
        """The shortest way for `source` to link to `note`; None if no link can spell its name."""
        if not wiki:
            return posixpath.relpath(note.item.path, source.folder)
        path = note.item.path.removesuffix(".md")
        ways = (way for way in (note.stem, path[1:], path) if not re.search(r"[\[\]|#]", way))
        return next((way for way in ways if self.meant(way, source.folder) is note), None)

    def _follow(self, page: Page) -> None:
        if not page.is_markdown:
            return
        targets = dict.fromkeys(link.target for link in wikilinks.find(page.text) if link.target)
        links = [Link(page, target, True) for target in targets]
        links += [Link(page, path, False) for path in prose.paths(page.text)]
        for link in links:
            beside = None if link.wiki else self.meant(f"./{link.target}", page.folder)
            if other := beside or self.meant(link.target, page.folder):
                other.incoming.append(link)
                _join(page, other)
            elif not _NO_NOTE.search(link.target):
                page.has_links = True
                self.broken.append(link)

    def _collections(self) -> dict[str, int]:
        """The top-level folders where linking is not the custom, with their numbers of notes."""
        notes = Counter(page.top for page in self.notes if page.is_markdown)
        linked = Counter(p.top for p in self.notes if p.has_links or p.incoming)
        return {top: n for top, n in notes.items() if n - linked[top] > max(MOST_UNLINKED, n / 2)}


def squashed(name: str) -> str:
    """Without what people vary when they write a name."""
    return _VARIED.sub("", fold(normal_text(name)))


def _ending(path: str) -> str:
    """The name with its folder's, if `path` has one: far fewer notes share both."""
    return "/".join(normal_text(path).lower().removesuffix(".md").split("/")[-2:])


def _top(folder: str) -> str:
    return "/" + folder.split("/")[1]


def _join(page: Page, other: Page) -> None:
    if page is not other:
        page.has_links = True
        page.linked.add(other)
        other.linked.add(page)
