"""What a group is asked to do, and what its members may touch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from circle_tui.agents import programs
from circle_tui.agents.discussion import Mode, Order, Rules
from circle_tui.agents.history import PER_MESSAGE
from circle_tui.agents.turns import Request
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services import paths
from circle_tui.services.home import Home, locate

ROUNDS = 6
MAX_ROUNDS = 50
MAX_MEMBERS = 8


class Plan(NamedTuple):
    """With no `folder` nobody writes. With one, `writer` does: by default, the first member."""

    task: str
    members: Sequence[str]
    mode: Mode = "discuss"
    order: Order = "in-order"
    rounds: int = ROUNDS
    folder: Path | None = None
    writer: str | None = None

    @property
    def rules(self) -> Rules:
        return Rules(self.members, self.mode, self.order, self.rounds, self.writer)


def stored(plan: Plan) -> dict[str, Any]:
    return plan._asdict() | {"folder": plan.folder and str(plan.folder)}


def restored(given: dict[str, Any]) -> Plan:
    return Plan(**given)._replace(folder=given["folder"] and Path(given["folder"]))


def checked(home: Home, plan: Plan) -> Plan:
    """The plan with its names in lower case, its real folder and its writer."""
    members = [name.strip().lower() for name in plan.members]
    writer = plan.writer.strip().lower() if plan.writer else None
    if not plan.task.strip():
        raise CircleError("empty", _("The task is empty."), _("Say what the group is to do."))
    if len(plan.task) > PER_MESSAGE:
        message = _("A task holds at most {n:,} characters.").format(n=PER_MESSAGE)
        raise CircleError("too_large", message, _("Put the rest in a file, and name that."))
    programs.refuse_secrets(plan.task)
    if not 2 <= len(set(members)) == len(members) <= MAX_MEMBERS:
        message = _("A group has 2 to {n} members, each named once.").format(n=MAX_MEMBERS)
        advice = _("To use one program twice, add it under another name with `circle agent add`.")
        raise CircleError("bad_members", message, advice)
    if not 1 <= plan.rounds <= MAX_ROUNDS:
        raise CircleError("bad_rounds", _("A group has 1 to {n} rounds.").format(n=MAX_ROUNDS))
    if writer and not (plan.folder and writer in members):
        message = _("The writer must be a member, and needs a folder to write in.")
        raise CircleError("bad_writer", message, _("Name both, or neither."))
    if not plan.folder:
        return plan._replace(members=members, writer=None)
    folder = writable(home, plan.folder)
    return plan._replace(members=members, folder=folder, writer=writer or members[0])


def real_folder(folder: Path) -> Path:
    if not os.path.isdir(real := paths.real(folder)) or not os.access(real, os.R_OK):  # noqa: PTH112
        message = _("{folder} is not a folder that can be read.").format(folder=folder)
        raise CircleError("not_found", message, _("Name one that exists."))
    return real


def writable(home: Home, folder: Path) -> Path:
    real = real_folder(folder)
    if any(overlap(real, each) for each in _homes(home)):
        message = _("{folder} holds Circle's home or lies in it, so no agent may write there.")
        raise CircleError("holds_home", message.format(folder=real), _("Name a project's folder."))
    return real


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def taken(folder: Path) -> CircleError:
    message = _("Another run has a writer in {folder}, or in a folder above or below it.")
    advice = _("Let that one end, or cancel it.")
    return CircleError("has_writer", message.format(folder=folder), advice)


def allows(home: Home, folder: Path, request: Request, *, writes: bool) -> bool:
    """A command is never allowed, since nothing would keep it inside the real `folder`."""
    try:
        places = [place for path in request.paths for place in _readings(folder, path)]
    except ValueError:  # no path at all, such as one with a NUL
        return False
    if not all(place.is_relative_to(folder) for place in places):
        return False
    if request.kind in ("read", "search", "think"):
        return not any(place.is_relative_to(each) for each in _homes(home) for place in places)
    if not (writes and places and request.kind in ("edit", "delete", "move")):
        return False
    # Git runs what its hooks and settings name, so a change there reaches past the folder.
    return all(
        place != folder and ".git" not in map(str.lower, place.relative_to(folder).parts)
        for place in places
    )


def _readings(folder: Path, path: str) -> list[Path]:
    """Programs differ on whether `..` or a link comes first, and on following the last link."""
    full = folder / paths.expanded(path)
    plain = Path(os.path.normpath(full))
    return [paths.real(full), paths.real(plain), paths.real(plain.parent) / plain.name]


def _homes(home: Home) -> list[Path]:
    """With the data folder that holds this profile, and the person's default one."""
    data = home.path.parents[1] if home.path.parent.name == "profiles" else home.path
    return [paths.real(each) for each in (home.path, data, locate())]
