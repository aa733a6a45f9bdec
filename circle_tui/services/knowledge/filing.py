"""Where memories are filed, and so which sessions each is meant for."""

import re

from circle_tui.checks.marks import Filing as Filing
from circle_tui.checks.marks import filing_of
from circle_tui.services.knowledge import projects
from circle_tui.services.knowledge.projects import Project
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item

FOLDER = "/memory"


def filed_under(item: Item) -> Filing | None:
    """None for a memory that loads everywhere."""
    return filing_of(item.path.removesuffix(item.name))


def belongs(item: Item, project: Project | None) -> bool:
    """Whether a session in `project`, or in none, is one that this memory is meant for."""
    filing = filed_under(item)
    return filing is None or (project is not None and projects.goes_by(project, filing.key))


def all_memories(db: Db) -> list[Item]:
    return items.select(db, f"{items.IS_MEMORY} AND +i.live {items.BY_NAME}")


def folder_for(project: Project | None) -> str:
    if project is None:
        return FOLDER
    name = re.sub(r"[^\w.-]+", "-", project.name)[:50]
    return f"{FOLDER}/{name}@{project.key.replace('/', '+')}"
