"""Tokens, queries and snippets. Stored text and queries are split by the same rules."""
