"""What each command does, from its first question to the stored change.

Importing this package fills the command table.
"""

from circle_tui.screens.flows import (
    agents,
    browsing,
    citing,
    files,
    general,
    health,
    hub,
    learning,
    memory,
    recall,
    sync,
    team,
    workflows,
    writing,
)

__all__ = [
    "agents",
    "browsing",
    "citing",
    "files",
    "general",
    "health",
    "hub",
    "learning",
    "memory",
    "recall",
    "sync",
    "team",
    "workflows",
    "writing",
]
