"""Proposals, which wait for the person's yes."""
