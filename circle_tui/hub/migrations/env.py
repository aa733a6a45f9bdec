"""Alembic's entry point. It runs inside the transaction that `Database` opened."""

from alembic import context

from circle_tui.hub.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
