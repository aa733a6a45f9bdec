"""What one open home keeps in memory: its models, loaded once, and its vectors."""

import threading
from pathlib import Path
from typing import TypeVar

from circle_tui.errors import CircleError
from circle_tui.i18n import _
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

    def blended(
        self, db: Db, text: str, found: list[Candidate], filters: Filters
    ) -> tuple[list[Candidate], Exception | None]:
        """The candidates, and what kept the reranker from its part."""
        chosen = settings.load(self._home)
        embedder = self.model(Embedder, chosen.embedding_model)
        if embedder.identity != vectors.made_by(db):
            raise CircleError("no_model", _("The vectors are those of another model."))
        source = embedder.identity, db.value("PRAGMA schema_version")  # a rebuild starts afresh
        if not self._table or self._table[0] != source:
            self._table = source, Table(embedder.width)
        table = self._table[1]
        table.follow(db)
        query, weight = embedder.vector(text, "query"), fusion.weight_for(text)
        found = fusion.fused(db, table, query, weight, found, filters)
        found = fusion.with_neighbours(db, table, found)
        try:
            if chosen.rerank_model:
                found = fusion.reranked(db, self.model(Reranker, chosen.rerank_model), text, found)
        except Exception as error:  # noqa: BLE001 - the scores so far are of use without it
            return found, error
        return found, None
