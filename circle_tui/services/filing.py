"""Where memories are filed, and so which sessions each is meant for."""

import re
from typing import NamedTuple

from circle_tui.services import projects
from circle_tui.services.projects import Project
from circle_tui.store import items
from circle_tui.store.db import Db
from circle_tui.store.items import Item

FOLDER = "/memory"

# A v1 memory has no member for a project, so its folder's name says it, wherever that is moved:
# `shop@github.com+acme+shop`.
_PROJECT_FOLDER = re.compile(r"([^@]*)@([^@+]+(?:\+[^@+]+)+)")


class Filing(NamedTuple):
    """The project that a memory is filed under."""

    name: str
    key: str


def filed_under(item: Item) -> Filing | None:
    """None for a memory that loads everywhere."""
    folders = item.path.removesuffix(item.name).split("/")
    found = next(filter(None, map(_PROJECT_FOLDER.fullmatch, reversed(folders))), None)
    return Filing(found[1], found[2].replace("+", "/")) if found else None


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
