"""The home's one SQLite file: objects and heads, and the index derived from them."""
