"""What each command does, from its first question to the stored change.

Importing this package fills the command table.
"""

from circle_tui.screens.flows import browsing, files, general, memory, sync, writing

__all__ = ["browsing", "files", "general", "memory", "sync", "writing"]
