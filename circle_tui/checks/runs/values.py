"""JSON as workflows use it: exact numbers, simple paths, and schemas that stay offline."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, NoReturn

import jsonschema_rs
from pydantic import AfterValidator, BaseModel, ConfigDict

from circle_tui.format.canonical import normal_text, sha256
from circle_tui.i18n import _

MOST_DEPTH = 32
_STEP = re.compile(r"""\.([^.\[\]*\s]+)|\[(\*)\]|\['([^']*)'\]""")


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def parse(text: str) -> Any:
    """Fractions are read as Decimal. Raises ValueError."""
    try:
        value = json.loads(
            text, parse_float=Decimal, parse_constant=_no_constant, object_pairs_hook=_unique
        )
    except RecursionError:
        raise ValueError(_too_deep()) from None
    check_depth(value)
    return value


def check_depth(value: Any) -> None:
    level = [value]
    for _depth in range(MOST_DEPTH):
        level = [child for parent in level for _key, child in _children(parent)]
    if level:
        raise ValueError(_too_deep())


def leaves(value: Any, at: str = "$") -> Iterator[tuple[str, Any]]:
    """Each value that holds no other, with its path."""
    children = _children(value)
    if not children:
        yield at, value
    for key, child in children:
        yield from leaves(child, located([key], at))


def normal(text: str) -> str:
    """A no-break space looks like a space, so it must not slip past a pattern or spoil a quote."""
    return normal_text(text).replace("\xa0", " ").replace("\u202f", " ")


def as_text(value: Any) -> str:
    return str(value) if isinstance(value, str | Decimal) else json.dumps(value, default=str)


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode())


def located(steps: Any, start: str = "$") -> str:
    return start + "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps)


def _path(path: str) -> str:
    if not path.startswith("$") or _STEP.sub("", path[1:]):
        raise ValueError(_("a path is $ followed by .name, ['name'] or [*], as in $.rows[*].owner"))
    return path


JsonPath = Annotated[str, AfterValidator(_path)]


def select(value: Any, path: str, start: str = "$") -> list[tuple[str, Any]]:
    """What `path` leads to, and where. A missing value is None; an empty list gives nothing."""
    found = [(start, value)]
    for name, every, quoted in _STEP.findall(path[1:]):
        key, parents, found = name or quoted, found, []
        for at, parent in parents:
            if not every:
                found.append((f"{at}.{key}", parent.get(key) if isinstance(parent, dict) else None))
            elif isinstance(parent, list | dict):
                found += [(located([k], at), child) for k, child in _children(parent)]
            else:
                found.append((at, None))
    return found


def validator(schema: Any) -> jsonschema_rs.Validator:
    """Raises ValueError. It fetches no reference, and its patterns run in linear time."""
    if not isinstance(schema, dict):
        raise ValueError(_("a schema is a JSON object"))  # noqa: TRY004 - a fault of the file
    linear = jsonschema_rs.RegexOptions()
    try:
        return jsonschema_rs.validator_for(
            schema,
            offline=True,
            pattern_options=linear,
            validate_formats=True,
            ignore_unknown_formats=False,
        )
    except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
        where = located(getattr(error, "instance_path", ()))
        raise ValueError(f"{where}: {error.message}") from None


def _children(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _unique(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(members)) < len(members):
        raise ValueError(_("two members of one object have the same name"))
    return unique


def _no_constant(name: str) -> NoReturn:
    raise ValueError(_("{name} is not a JSON number").format(name=name))


def _too_deep() -> str:
    return _("it is nested deeper than {limit} levels").format(limit=MOST_DEPTH)
