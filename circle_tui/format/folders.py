"""The folder tree: paths, cycles, and the conflicts that come from structure."""

from collections import Counter
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple


class Folder(NamedTuple):
    """A folder where it stands now or, once deleted, where it last stood."""

    parent: str | None
    name: str
    live: bool
    forked: bool


class Place(NamedTuple):
    """`troubled`: the folder is deleted or in conflict, so all that lives in it is flagged."""

    path: str
    troubled: bool


def join(folder_path: str, name: str) -> str:
    return f"{folder_path.rstrip('/')}/{name}"


def survey(folders: Mapping[str, Folder]) -> dict[str, Place]:
    """Each folder's path and whether it is troubled."""
    paths: dict[str, str] = {}  # a parent always comes before its children
    for id in sorted(folders):  # so that every device cuts a ring at the same place
        chain: dict[str, None] = {}
        at: str | None = id
        # The last places of deleted folders can form a ring; it then hangs from the root.
        while at is not None and at in folders and at not in paths and at not in chain:
            chain[at] = None
            at = folders[at].parent
        path = paths.get(at or "", "/")
        for link in reversed(chain):
            paths[link] = path = join(path, folders[link].name)

    crowd = Counter(path for id, path in paths.items() if folders[id].live)
    places: dict[str, Place] = {}
    for id, path in paths.items():
        folder = folders[id]
        above = places.get(folder.parent or "")
        troubled = not folder.live or folder.forked or crowd[path] > 1
        places[id] = Place(path, troubled or (above is not None and above.troubled))
    return places


def find_cycle(parents: Mapping[str, Iterable[str]]) -> list[str]:
    """Folders that contain each other, given the parent that each of their heads names."""
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        return list(error.args[1][1:])
    return []
