"""The shape of each object's body.

These are pydantic's core schemas rather than its models, which would cost every writing
command a tenth of a second to import.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as cs

from circle_tui.format import references
from circle_tui.format.canonical import SAFE_INTEGER, Invalid, utf16_length
from circle_tui.format.kinds import CONTENT_KINDS, ITEM_KINDS, MAX_SET, Kind

HASH_PATTERN = "^[0-9a-f]{64}$"
UUID_PATTERN = (
    "^(?i:[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
    "|0{8}(-0{4}){3}-0{12}|f{8}(-f{4}){3}-f{12})$"
)

_SEGMENT = r"[A-Za-z0-9_][A-Za-z0-9_.-]*(?<!\.)"
_PACK_PATH = re.compile(
    r"SKILL\.md"
    r"|(requirements|slots\.schema|checks|knowledge|capabilities|product|workflow|system|ledger"
    r"|skill)\.json"
    rf"|(policies|functions|samples|examples|tools|tables)(/{_SEGMENT})+"
)
_REQUIRED_FILES = {
    "skill": {"SKILL.md", "skill.json"},
    "workflow": {
        "SKILL.md",
        "workflow.json",
        "requirements.json",
        "checks.json",
        "slots.schema.json",
    },
}


def check_shape(kind: Kind, body: Any) -> None:
    try:
        _validator(kind).validate_python(body, strict=True)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        # An unknown member's name is the sender's text, so it is not repeated.
        place = first["loc"][:-1] if first["type"] == "extra_forbidden" else first["loc"]
        rule = first["msg"].removeprefix("Value error, ")
        raise Invalid(f"{'.'.join(map(str, [kind, *place]))}: {rule}") from None


def is_pack_path(path: str) -> bool:
    return len(path) <= 200 and bool(_PACK_PATH.fullmatch(path))


def _such_that(schema: CoreSchema, holds: Callable[[Any], object], rule: str) -> CoreSchema:
    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(rule)
        return value

    return cs.no_info_after_validator_function(check, schema)


def _record(optional: Sequence[str] = (), /, **members: CoreSchema) -> CoreSchema:
    fields = {n: cs.typed_dict_field(s, required=n not in optional) for n, s in members.items()}
    return cs.typed_dict_schema(fields, extra_behavior="forbid")


def _text(least: int, most: int) -> CoreSchema:
    rule = f"must be {least} to {most} characters long"
    return _such_that(cs.str_schema(), lambda text: least <= utf16_length(text) <= most, rule)


def _matching(pattern: str) -> CoreSchema:
    return cs.str_schema(pattern=f"^(?:{pattern})$")


def _one_of(*values: str) -> CoreSchema:
    return cs.literal_schema([str(value) for value in values])


def _ascending(keys: list[str]) -> bool:
    return all(a < b for a, b in pairwise(keys))


def _distinct(keys: list[Any]) -> bool:
    return len(set(keys)) == len(keys)


def _set(least: int = 0) -> CoreSchema:
    hashes = cs.list_schema(_HASH, min_length=least, max_length=MAX_SET)
    return _such_that(hashes, _ascending, "must be in strictly ascending order")


def _revision(**members: CoreSchema) -> CoreSchema:
    return _record(**{"item_id": _UUID, "parents": _set(), **members})


def _ground() -> CoreSchema:
    selector = _such_that(_text(1, 4000), references.split_selector, "is not a selector")
    reference = _such_that(_text(1, 8192), references.is_reference, "is not a reference")
    parser = _matching(references.PARSER)
    return cs.union_schema(
        [
            (_record(quotation=_HASH, source=_HASH, parser=parser, selector=selector), "source"),
            (_record(quotation=_HASH, entry=_HASH), "entry"),
            (_record(quotation=_HASH, reference=reference), "reference"),
        ]
    )


def _manifest() -> CoreSchema:
    name, version = _matching("[a-z][a-z0-9-]{1,40}"), _matching(r"[0-9]+\.[0-9]+\.[0-9]+")
    space = _matching("usr_[0-7][0-9a-hjkmnp-tv-z]{25}")
    dependency = _record(["space", "version"], pack=name, space=space, version=version)
    path = _such_that(cs.str_schema(), is_pack_path, "is not a pack path")
    manifest = _record(
        ["dependencies"],
        schema=_one_of("pack@1"),
        kind=_one_of(*_REQUIRED_FILES),
        id=name,
        version=version,
        title=cs.str_schema(min_length=1),
        description=cs.str_schema(min_length=1),
        dependencies=_such_that(
            cs.list_schema(dependency, max_length=64),
            lambda needs: _distinct([(need.get("space"), need["pack"]) for need in needs]),
            "must not repeat a pack",
        ),
        files=_such_that(
            cs.list_schema(_record(path=path, sha256=_HASH, size=_COUNT)),
            lambda files: (
                _ascending([file["path"] for file in files])
                and _distinct([file["path"].lower() for file in files])
            ),
            "must be sorted by path and differ in more than case",
        ),
    )
    return _such_that(
        manifest,
        lambda pack: _REQUIRED_FILES[pack["kind"]] <= {file["path"] for file in pack["files"]},
        "lacks a required file",
    )


_HASH = cs.str_schema(pattern=HASH_PATTERN)
_UUID = cs.str_schema(pattern=UUID_PATTERN)
_COUNT = cs.int_schema(ge=0, le=SAFE_INTEGER)
_BODIES: dict[Kind, CoreSchema] = {
    Kind.BYTES: _record(bytes_base64=cs.str_schema()),
    Kind.NOTE: _revision(
        directory_id=_UUID,
        name=cs.nullable_schema(_text(1, 300)),
        media_type=_text(1, 200),
        raw_sha256=_HASH,
        size=_COUNT,
        chunks=cs.list_schema(_HASH, max_length=4096),
    ),
    Kind.ENTRY: _revision(
        directory_id=_UUID,
        content=_record(
            kind=_one_of(*CONTENT_KINDS),
            statement=_text(1, 262_144),
            data=cs.dict_schema(),
            applicability=cs.nullable_schema(cs.dict_schema()),
        ),
        grounds=cs.list_schema(_ground(), max_length=100),
    ),
    Kind.FOLDER: _revision(parent_directory=cs.nullable_schema(_UUID), name=_text(0, 300)),
    Kind.MEMORY: _revision(
        directory_id=_UUID,
        title=_text(1, 300),
        markdown=cs.str_schema(),
        state=_one_of("enabled", "disabled"),
    ),
    Kind.PACK: _revision(manifest=_manifest()),
    Kind.DELETION: _revision(parents=_set(1), target_kind=_one_of(*ITEM_KINDS)),
    Kind.PAGE: _record(
        items=_such_that(
            cs.list_schema(
                _record(kind=_one_of(*ITEM_KINDS), item_id=_UUID, heads=_set(1)),
                max_length=MAX_SET,
            ),
            lambda rows: _ascending([f"{row['kind']}:{row['item_id']}" for row in rows]),
            "must be in strictly ascending order",
        )
    ),
    Kind.SNAPSHOT: _record(parents=_set(), pages=_set()),
}


@cache
def _validator(kind: Kind) -> SchemaValidator:
    return SchemaValidator(_BODIES[kind])
