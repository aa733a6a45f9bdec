"""Packs of skills and workflows, and checked runs."""
