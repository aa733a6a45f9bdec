"""Which keys work where, read from the bindings, and the person's own choices of key."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from textual.binding import ActiveBinding, Binding, BindingType
from textual.dom import DOMNode
from textual.keys import Keys

from circle_tui.i18n import _
from circle_tui.screens.commands import COMMANDS
from circle_tui.screens.shell import Shell

# Terminals deliver these as Backspace, Tab and Enter; the rest move about in every list.
_KEPT = {"ctrl+h", "ctrl+i", "ctrl+m", "enter", "escape", "tab", "shift+tab", "up", "down"}
_KEPT |= {"left", "right", "home", "end", "pageup", "pagedown", "j", "k", "g", "G"}
_NAMED = {key.value for key in Keys} | {"space"}
_SPELLED = {"slash": "/", "question_mark": "?", "asterisk": "*", "comma": ","}


class Offer(NamedTuple):
    """What some keys do just now. `command` is empty for an action of the `node`'s own."""

    keys: str
    title: str
    command: str
    action: str
    node: DOMNode


def title(binding: Binding) -> str:
    return COMMANDS[binding.tooltip].help if binding.tooltip else binding.description


def place(active: ActiveBinding) -> tuple[bool, int, int]:
    """From the focus outwards, as declared: Textual lists a remapped key last."""
    declared = [getattr(each, "action", "") for each in active.node.BINDINGS]
    action = active.binding.action
    order = declared.index(action) if action in declared else len(declared)
    return action == "cancel", -len(active.node.ancestors), order


def offers(app: Shell) -> list[Offer]:
    """From the focus outwards. Keys that do the same thing are one offer."""
    found: dict[tuple[str, DOMNode], Offer] = {}
    for node, binding, enabled, _tooltip in sorted(app.screen.active_bindings.values(), key=place):
        if enabled and binding.action in _own_actions(node) and (said := title(binding)):
            shown = app.get_key_display(binding)
            if (same := found.get((said, node))) and shown not in same.keys:
                found[said, node] = same._replace(keys=f"{same.keys} {shown}")
            elif not same:
                found[said, node] = Offer(shown, said, binding.tooltip, binding.action, node)
    return list(found.values())


def _own_actions(node: DOMNode) -> set[str]:
    """Textual describes its own in English only, and has dozens for each field."""
    ours = (vars(c) for c in type(node).__mro__ if c.__module__.startswith("circle_tui"))
    return {binding.action for members in ours for binding in members.get("BINDINGS", ())}


def remappable(*owners: Iterable[BindingType]) -> dict[str, list[Binding]]:
    """By id, a binding for each of its default keys."""
    found: dict[str, dict[str, Binding]] = {}
    for bindings in owners:
        for binding in Binding.make_bindings(bindings):
            if binding.id and binding.key not in _KEPT:
                found.setdefault(binding.id, {})[binding.key] = binding
    return {id: list(by_key.values()) for id, by_key in found.items()}


def spelled(bindings: Iterable[Binding]) -> str:
    return " ".join(_SPELLED.get(binding.key, binding.key) for binding in bindings)


def keymap(
    chosen: Mapping[str, str], pages: Sequence[Sequence[BindingType]]
) -> tuple[dict[str, str], dict[str, str]]:
    """Textual's keymap for the person's `chosen` keys, and by id what is wrong with the rest.

    `pages` has the bindings that work together on each page, the app's included.
    """
    every = remappable(*pages)
    wrong = {id: why for id, keys in chosen.items() if (why := _unusable(id, keys, every))}
    while True:
        good = {id: _named(keys) for id, keys in chosen.items() if id not in wrong}
        if not (clash := _clash(good, pages)):
            break
        wrong[clash[0]] = clash[1]  # its default key is back, which may clash in turn
    # Textual unbinds everything on a remapped action's old key, so those are named too.
    freed = {binding.key for id in good for binding in every[id]}
    beside = {id: [b.key for b in bs] for id, bs in every.items() if freed & {b.key for b in bs}}
    full = beside | good
    for binding in Binding.make_bindings(each for page in pages for each in page):
        if binding.id in full and binding.key in _KEPT:
            full[binding.id] = [*full[binding.id], binding.key]
    return {id: ",".join(dict.fromkeys(keys)) for id, keys in full.items()}, wrong


def _named(keys: str) -> list[str]:
    typed = (key.replace(",", "comma") for key in keys.split())
    return [binding.key for binding in Binding.make_bindings((key, "") for key in typed)]


def _unusable(id: str, keys: str, every: Mapping[str, object]) -> str:
    if id not in every:
        return _("There is no action `{name}`; /settings lists them.").format(name=id[:40])
    for key in keys.split() or [""]:
        if key in _KEPT:
            return _("`{name}` cannot have {key}, which moves about.").format(name=id, key=key)
        if not (len(key) == 1 or key in _NAMED or re.fullmatch("alt[+][a-z]", key)):
            return _("`{name}` needs keys such as x, X, ctrl+e or f2.").format(name=id)
    return ""


def _clash(
    chosen: Mapping[str, list[str]], pages: Sequence[Sequence[BindingType]]
) -> tuple[str, str] | None:
    for page in pages:
        defaults = {id: {b.key for b in bindings} for id, bindings in remappable(page).items()}
        for id in (id for id in chosen if id in defaults):
            for other, keys in defaults.items():
                shared = set(chosen[id]) & set(chosen.get(other, keys))
                if other != id and shared - (defaults[id] & keys):
                    said = _("`{name}` cannot have the key of `{other}`.")
                    return id, said.format(name=id, other=other)
    return None
