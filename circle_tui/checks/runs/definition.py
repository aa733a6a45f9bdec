"""A workflow's files, read and checked against each other."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import Field, ValidationError

from circle_tui.checks import text
from circle_tui.checks.runs import values
from circle_tui.checks.runs.kinds import AnyCheck, Check, Table
from circle_tui.checks.runs.splitting import Subject
from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.i18n import _, ngettext

T = TypeVar("T")
METHOD = "SKILL.md"


class Input(values.Shape):
    description: str = ""
    required: bool = True


class Requirement(values.Shape):
    id: str = Field(min_length=1)
    text: str = Field(min_length=1)
    per: Literal["item", "run"] = "item"
    required: bool = True
    checks: list[str] = Field(default=[])
    review: bool = False
    on_failure: Literal["repair", "reject"] = "repair"
    rounds: int = Field(default=2, ge=1, le=20)

    @property
    def repairs(self) -> int:
        return self.rounds if self.on_failure == "repair" else 0


class _Plan(values.Shape):
    inputs: dict[str, Input]
    subject: Subject


class _Requirements(values.Shape):
    requirements: list[Requirement] = Field(max_length=100)


class _Checks(values.Shape):
    checks: list[AnyCheck] = Field(max_length=200)


@dataclass(frozen=True)
class Workflow:
    """`texts` are the pack's text files, and `digest` covers every byte of the pack."""

    digest: str
    texts: Mapping[str, str]
    inputs: Mapping[str, Input]
    subject: Subject
    requirements: list[Requirement]
    checks: Mapping[str, Check]
    tables: Mapping[str, Table]
    answers: Any  # the validator of slots.schema.json

    def sentences(self) -> list[str]:
        """Each requirement in plain words."""
        return [self.sentence(requirement) for requirement in self.requirements]

    def sentence(self, requirement: Requirement) -> str:
        scope = _("Each item: {text}") if requirement.per == "item" else _("The whole run: {text}")
        coded = any(self.checks[name].blocking for name in requirement.checks)
        how = {
            (True, True): _("Checked by code and by an independent review."),
            (True, False): _("Checked by code."),
            (False, True): _("Needs an independent review."),
            (False, False): _("Left to judgment."),
        }[coded, requirement.review]
        rounds = requirement.repairs
        if not requirement.required:
            then = _("Not required.")
        elif rounds:
            then = ngettext("{n} round of repair.", "Up to {n} rounds of repair.", rounds)
        else:
            then = _("A failure is final.")
        return " ".join([scope.format(text=requirement.text), how, then.format(n=rounds)])


def load(files: Mapping[str, bytes]) -> Workflow:
    """Raises CircleError `workflow_invalid`, naming the file and the path in it."""
    texts = {}
    for path, content in files.items():
        with suppress(UnicodeError):
            texts[path] = values.normal(text.decode(content, text.PLAIN, "strict"))
    return from_texts(texts, values.digest({path: sha256(data) for path, data in files.items()}))


def from_texts(texts: Mapping[str, str], digest: str) -> Workflow:
    def content(file: str) -> str:
        if file not in texts:
            raise _invalid(file, _("it is missing, or is not UTF-8 text"))
        return texts[file]

    def read(file: str, build: Callable[[Any], T]) -> T:
        try:
            return build(values.parse(content(file)))
        except ValidationError as error:
            first = error.errors()[0]
            steps = list(first["loc"])
            if file == "checks.json":
                del steps[2:3]  # the kind, which pydantic counts as a step
            cause = first["msg"].removeprefix("Value error, ")
            raise _invalid(file, f"{values.located(steps)}: {cause}") from None
        except ValueError as error:
            raise _invalid(file, str(error)) from None

    content(METHOD)
    plan = read("workflow.json", _Plan.model_validate)
    if not plan.inputs.get(plan.subject.input, Input(required=False)).required:
        raise _invalid("workflow.json", "$.subject.input: " + _("it must name a required input"))
    checks = _by_id("checks", read("checks.json", _Checks.model_validate).checks)
    requirements = read("requirements.json", _Requirements.model_validate).requirements
    _by_id("requirements", requirements)
    _check_requirements(requirements, checks)
    named = {table for check in checks.values() if (table := getattr(check, "table", None))}
    tables = {table: read(table, Table.model_validate) for table in sorted(named)}
    answers = read("slots.schema.json", values.validator)
    return Workflow(digest, texts, plan.inputs, plan.subject, requirements, checks, tables, answers)


def _by_id(name: str, listed: list[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for index, each in enumerate(listed):
        if found.setdefault(each.id, each) is not each:
            raise _invalid(f"{name}.json", f"$.{name}[{index}].id: " + _("it is used twice"))
    return found


def _check_requirements(requirements: list[Requirement], checks: Mapping[str, Check]) -> None:
    file = "requirements.json"
    if not any(requirement.required for requirement in requirements):
        raise _invalid(file, "$.requirements: " + _("at least one must be required"))
    for index, requirement in enumerate(requirements):
        at = f"$.requirements[{index}].checks: "
        for name in requirement.checks:
            if name not in checks:
                raise _invalid(file, at + _("checks.json has no check {name}").format(name=name))
        decided = requirement.review or any(checks[name].blocking for name in requirement.checks)
        if requirement.required and not decided:
            raise _invalid(file, at + _("what is required needs a blocking check or a review"))


def _invalid(file: str, cause: str) -> CircleError:
    message = _("The workflow's {file} is wrong: {cause}.").format(file=file, cause=cause)
    return CircleError("workflow_invalid", message, _("Correct the file, and add the pack again."))
