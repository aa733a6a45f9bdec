"""What one open home keeps in memory: its models, loaded once, and its vectors."""

import threading
from pathlib import Path
from typing import TypeVar

from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.search.tokens import is_keywords
from circle_tui.services import settings
from circle_tui.services.meaning import fusion, places
from circle_tui.services.meaning.models import Embedder, Model, Reranker
from circle_tui.services.meaning.table import Table
from circle_tui.store import vectors
from circle_tui.store.db import Db
from circle_tui.store.fulltext import Candidate, Filters

M = TypeVar("M", bound=Model)


class Engine:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._models: dict[type[Model], Model] = {}
        self._loading = threading.Lock()
        self._table: tuple[object, Table] | None = None

    def model(self, kind: type[M], name: str) -> M:
        """From this machine only."""
        with self._loading:
            model = self._models.get(kind)
            if not isinstance(model, kind) or model.name != name:
                model = self._models[kind] = kind(name, places.ready_folder(name, self._home))
            return model

    def holds(self, *names: str) -> bool:
        return set(names) <= {"", *(model.name for model in list(self._models.values()))}

    def load(self, embedder: str, reranker: str) -> None:
        self.model(Embedder, embedder)
        if reranker:
            self.model(Reranker, reranker)

    def is_no_typo(self, db: Db, typed: str, respelled: str) -> bool:
        embedder, table = self._current(db)
        senses = (fusion.sense(embedder, table, text, alone=True) for text in (typed, respelled))
        return fusion.is_no_typo(*senses)

    def blended(
        self, db: Db, text: str, words: list[Candidate], filters: Filters
    ) -> tuple[list[Candidate], Exception | None]:
        """The candidates, and what kept the reranker from its part."""
        embedder, table = self._current(db)
        keywords = is_keywords(text)
        query = fusion.sense(embedder, table, text, alone=keywords or not words)
        found = fusion.fused(db, table, query, words, filters)
        if keywords:
            return fusion.after(words, found), None
        found = fusion.with_neighbours(db, table, found)
        try:
            if name := settings.load(self._home).rerank_model:
                found = fusion.reranked(db, self.model(Reranker, name), text, found)
        except Exception as error:  # noqa: BLE001 - the scores so far are of use without it
            return found, error
        return found, None

    def _current(self, db: Db) -> tuple[Embedder, Table]:
        embedder = self.model(Embedder, settings.load(self._home).embedding_model)
        if embedder.identity != vectors.made_by(db):
            raise CircleError("no_model", _("The vectors are those of another model."))
        source = embedder.identity, db.value("PRAGMA schema_version")  # a rebuild starts afresh
        if not self._table or self._table[0] != source:
            self._table = source, Table(embedder.width)
        self._table[1].follow(db)
        return embedder, self._table[1]
