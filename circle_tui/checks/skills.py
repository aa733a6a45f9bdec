"""What a SKILL.md says about itself."""

import re
from typing import Any, NamedTuple

from circle_tui.checks import front_matter, text
from circle_tui.errors import CircleError
from circle_tui.format.canonical import normal_text, sha256
from circle_tui.i18n import _

MAX_ID = 41

_BLOCK = re.compile(r"(?ms)\s*---[ \t]*\n(.*?)^[ \t]{0,1}---[ \t]*$")
_FIELD = re.compile(r"""(?m)^["']?([\w-]+)["']?[ \t]*:(.*(?:\n[ \t].*)*)""")
_VERSION = re.compile(r"v?([0-9]{1,9})(?:\.([0-9]{1,9}))?(?:\.([0-9]{1,9}))?")


class Skill(NamedTuple):
    """`version` is None when the file states none that can be compared."""

    id: str
    name: str
    description: str
    version: str | None


def read(content: bytes) -> Skill:
    block = _BLOCK.match(normal_text(text.read(content) or content.decode(errors="replace")))
    if block is None or len(block[1]) > front_matter.MAX_LENGTH:
        raise _bad(_("SKILL.md does not start with a short block between two `---` lines."))
    # Agents also take `description: Use when: …`, which is not YAML.
    fields = front_matter.fields_of(block[1]) or {
        key: value.strip().lstrip("|>-").strip("\"'") for key, value in _FIELD.findall(block[1])
    }
    fields = {key.lower(): value for key, value in fields.items()}
    if fields.keys() & {"hooks", "<<"}:  # a merge key could bring hooks in
        raise CircleError(
            "pack_hooks",
            _("SKILL.md declares hooks, which an agent would run, and Circle never copies hooks."),
            _("Take `hooks` out of its front matter."),
        )
    name, description = _words(fields, "name"), _words(fields, "description")
    for key, value in [("name", name), ("description", description)]:
        if not value:
            raise _bad(_("The front matter of SKILL.md has no `{key}`.").format(key=key))
    stated = _VERSION.fullmatch(
        _words(fields, "version") or _words(fields.get("metadata"), "version")
    )
    version = ".".join(str(int(part)) for part in stated.groups("0")) if stated else None
    return Skill(_id(name), name, description, version)


def _words(fields: Any, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    return " ".join(normal_text(value).split()) if isinstance(value, str) else ""


def _id(name: str) -> str:
    """A digest stands in for whatever an id cannot spell, so that two names stay two packs."""
    slug = "-".join(re.findall("[a-z0-9]+", name.lower()))
    if not re.match("[a-z].", slug):
        slug = f"skill-{slug}"
    if len(slug) > MAX_ID or not re.fullmatch(r"[\w .:-]+", name, re.ASCII):
        return f"{slug[: MAX_ID - 7].rstrip('-')}-{sha256(name.encode())[:6]}"
    return slug


def _bad(message: str) -> CircleError:
    return CircleError(
        "bad_skill", message, _("Start it with `---`, `name: …`, `description: …` and `---`.")
    )
