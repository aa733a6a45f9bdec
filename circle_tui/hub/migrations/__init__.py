"""Alembic migrations. Append only; `schema.REVISION` names the last."""
