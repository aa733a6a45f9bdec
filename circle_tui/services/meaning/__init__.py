"""Search by meaning, with the `semantic` extra. This module alone loads nothing heavy."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, NamedTuple
from weakref import WeakKeyDictionary

from circle_tui.errors import CircleError
from circle_tui.i18n import _, ngettext
from circle_tui.search.tokens import is_keywords
from circle_tui.services import settings
from circle_tui.services.home import Home
from circle_tui.store import vectors
from circle_tui.store.db import Db
from circle_tui.store.fulltext import Candidate, Filters

if TYPE_CHECKING:
    from circle_tui.services.meaning.engine import Engine

EXTRA = ("onnxruntime", "tokenizers", "numpy", "huggingface_hub", "onnx", "safetensors", "filelock")
LOOK_SECONDS = 1
RETRY_SECONDS = 300
_PROBLEM = "meaning-problem.txt"
_engines: "WeakKeyDictionary[Home, Engine]" = WeakKeyDictionary()
_loads: "WeakKeyDictionary[Home, tuple[object, asyncio.Future[None]]]" = WeakKeyDictionary()


class State(NamedTuple):
    """The counts are of items. `detail` is a sentence: why it is so, and what to do."""

    state: Literal["active", "without_input", "degraded", "disabled", "unknown"]
    embedded: int = 0
    waiting: int = 0
    detail: str = ""


def why_off(home: Home) -> str:
    """Empty when it is on."""
    if reason := why_unavailable():
        return reason
    if not settings.load(home.path).embedding_model:
        return _("The setting `embedding_model` is empty.")
    return ""


async def state(home: Home) -> State:
    """Loads no model."""
    if reason := why_off(home):
        return State("disabled", detail=reason)
    try:
        total, waiting = await home.store.read(lambda db: (vectors.count(db), _waiting(db, home)))
        problem = _problem(home)
    except (CircleError, OSError) as error:
        return State("unknown", detail=str(error))
    if problem:
        return State("degraded", total - waiting, waiting, problem)
    working = total > waiting
    return State("active" if working else "without_input", total - waiting, waiting, _told(waiting))


async def loading(home: Home) -> asyncio.Future[None] | None:
    """Starts to load the models if need be. None once that has ended, well or badly."""
    chosen = settings.load(home.path)
    names = chosen.embedding_model, chosen.rerank_model
    held = home in _engines and _engines[home].holds(*names)
    if held or not await home.store.read(vectors.any_kept):
        return None

    def load() -> None:
        with suppress(Exception):  # the next search meets it too, and reports it
            _engine(home).load(*names)

    if home not in _loads or _loads[home][0] != names:
        _loads[home] = names, asyncio.create_task(asyncio.to_thread(load))
    work = _loads[home][1]
    return None if work.done() else work


def is_no_typo(home: Home, db: Db, typed: str, respelled: str) -> bool:
    """`beef` may be in no note, and yet mean much more here than `been` does."""
    with suppress(Exception):  # `blended` meets it too, and reports it
        return vectors.any_kept(db) and _engine(home).is_no_typo(db, typed, respelled)
    return False


def blended(
    home: Home, db: Db, text: str, found: list[Candidate], filters: Filters
) -> tuple[list[Candidate], str]:
    """What the words `found`, scored again and joined by what means the same; and one notice.

    Whatever goes wrong with a model, the matches by words still come.
    """
    try:
        if not vectors.any_kept(db):
            return found, _problem(home) or _told(vectors.count_waiting(db))
        better, trouble = _engine(home).blended(db, text, found, filters)
    except Exception as error:  # noqa: BLE001 - a broken model may raise anything
        return found, _failed(home, error)
    if trouble:
        return better, _failed(home, trouble)
    if not is_keywords(text):  # which do not try the reranker
        _mended(home)
    nearest = _("Nothing matches the words. These are nearest in meaning.")
    return better, _told(_waiting(db, home)) or (nearest if better and not found else "")


async def embed(
    home: Home,
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    background: bool = False,
) -> int:
    """Fetch the models if need be, and embed what waits. Returns how many items this call did."""
    if reason := why_off(home):
        raise CircleError("meaning_off", _("Search by meaning is off."), reason)
    try:
        engine = await asyncio.to_thread(_engine, home)
        from circle_tui.services.meaning import embedding

        done = await embedding.catch_up(home, engine, progress, background=background)
    except Exception as error:
        _failed(home, error)
        raise CircleError(
            "no_model",
            _("Search by meaning does not work: {cause}").format(cause=_cause(error)),
            _("Check the network and the model settings, then run `circle embed` again."),
        ) from error
    _mended(home)
    return done


async def keep_embedded(home: Home) -> None:
    """Runs until cancelled. The first round also loads the models, ahead of any search."""
    seen, failed_with, retry_at = None, None, 0.0
    while not why_unavailable():
        await asyncio.sleep(LOOK_SECONDS)
        chosen = settings.load(home.path)
        if not chosen.embedding_model or (chosen == failed_with and time.monotonic() < retry_at):
            continue
        try:
            now = chosen, await home.store.read(Db.fact, "generation")
            if now != seen and await home.store.read(_has_input):
                await embed(home, background=True)
            seen = now
        except CircleError:
            failed_with, retry_at = chosen, time.monotonic() + RETRY_SECONDS


def why_unavailable() -> str:
    if os.environ.get("CIRCLE_MEANING") == "off":
        return _("CIRCLE_MEANING=off turns it off.")
    return "" if _is_installed() else _("Install `circle-tui[semantic]` to search by meaning.")


@cache
def _is_installed() -> bool:
    return all(map(find_spec, EXTRA))


def _has_input(db: Db) -> bool:
    return vectors.any_kept(db) or bool(vectors.count_waiting(db))


def _engine(home: Home) -> "Engine":
    from circle_tui.services.meaning.engine import Engine

    return _engines.get(home) or _engines.setdefault(home, Engine(home.path))


def _waiting(db: Db, home: Home) -> int:
    """Everything, once the settings name another model."""
    name = (vectors.made_by(db) or "").rpartition("@")[0]
    same = name == settings.load(home.path).embedding_model
    return vectors.count_waiting(db) if same else vectors.count(db)


def _told(waiting: int) -> str:
    told = ngettext(
        "{n:,} item is found by its words alone until it is embedded; `circle embed` does that.",
        "{n:,} items are found by their words alone until embedded; `circle embed` does that.",
        waiting,
    )
    return told.format(n=waiting) if waiting else ""


def _cause(error: Exception) -> str:
    from circle_tui.services import failures

    return failures.describe(error.message if isinstance(error, CircleError) else error)


def _failed(home: Home, error: Exception) -> str:
    """The notice. It is kept for other processes, and logged once however often it recurs."""
    from circle_tui.services import failures

    told = _("Search by meaning is degraded, and `circle embed` tries to mend it: {cause}")
    told = told.format(cause=_cause(error))
    with suppress(OSError):
        if told != _problem(home):
            failures.record(home.path, "meaning", _cause(error))
            (home.path / _PROBLEM).write_text(told, encoding="utf-8")
    return told


def _mended(home: Home) -> None:
    with suppress(OSError):
        (home.path / _PROBLEM).unlink()


def _problem(home: Home) -> str:
    try:
        return (home.path / _PROBLEM).read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""
