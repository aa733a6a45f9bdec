"""The sync v1 format: objects, canonical bytes, graph rules and wire models. No I/O."""
