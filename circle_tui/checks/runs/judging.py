"""From checks and reviews to outcomes, and from outcomes to where each item stands.

The work on an item, or on the whole run, is a record: the `version` of what was answered, what the
checks `found`, the `reviews` of that version, and for each requirement the versions that `failed`.
Rounds are counted in failed versions, which is why sending one again costs nothing.
"""

from itertools import islice
from typing import Any

from circle_tui.checks.runs.definition import Requirement, Workflow
from circle_tui.checks.runs.kinds import Case, Check, Finding
from circle_tui.i18n import _

Record = dict[str, Any]

OUTCOMES = ("violation", "incomplete", "unchecked", "pass")  # worst first
STANDINGS = ("rejected", "incomplete", "quarantined", "delivered")
_MOST_FINDINGS = 10


def blank() -> Record:
    return {"version": "", "found": None, "reviews": [], "failed": {}, "stands": "incomplete"}


def requirements(workflow: Workflow, per: str) -> list[Requirement]:
    return [requirement for requirement in workflow.requirements if requirement.per == per]


def examine(workflow: Workflow, per: str, cases: list[Case]) -> dict[str, Any]:
    names = {name for requirement in requirements(workflow, per) for name in requirement.checks}
    return {name: _verdict(workflow.checks[name], cases, workflow) for name in sorted(names)}


def _verdict(check: Check, cases: list[Case], workflow: Workflow) -> dict[str, Any]:
    findings: list[Finding] = []
    try:
        findings.extend(check.findings(cases, workflow.tables))
    except Exception as error:  # noqa: BLE001 - whatever the crash, it must not pass
        message = _("The check failed to run ({cause}).").format(cause=type(error).__name__)
        findings.append(Finding("unknown", "check_crashed", "$", message))
    findings.sort(key=lambda finding: finding.verdict != "refute")
    return {
        "verdict": findings[0].verdict if findings else "support",
        "findings": [finding._asdict() for finding in islice(findings, _MOST_FINDINGS)],
        "more": max(0, len(findings) - _MOST_FINDINGS),
    }


def reviews_of(requirement: Requirement, record: Record) -> list[Record]:
    wanted = requirement.id, record["version"]
    return [r for r in record["reviews"] if (r["requirement"], r["seen"]) == wanted]


def outcome(workflow: Workflow, requirement: Requirement, record: Record) -> str:
    if record["found"] is None:
        return "incomplete"
    blocking = [name for name in requirement.checks if workflow.checks[name].blocking]
    verdicts = [record["found"][name]["verdict"] for name in blocking]
    if requirement.review:
        reviews = reviews_of(requirement, record)
        verdicts += ["support" if r["agree"] else "refute" for r in reviews] or ["unknown"]
    if "refute" in verdicts:
        return "violation"
    return "pass" if set(verdicts) == {"support"} else "unchecked"


def charged(workflow: Workflow, per: str, record: Record) -> Record:
    """`record`, with its version counted against each requirement that it violates, and
    with where it `stands`, so that a submission judges only the items that it touches."""
    failed = dict(record["failed"])
    for requirement in requirements(workflow, per):
        if requirement.required and outcome(workflow, requirement, record) == "violation":
            failed[requirement.id] = sorted({*failed.get(requirement.id, ()), record["version"]})
    record = record | {"failed": failed}
    return record | {"stands": standing(workflow, per, record, ended=False)}


def rounds_left(requirement: Requirement, record: Record) -> int:
    """The first failure opens the repair, and each further one uses a round."""
    return requirement.repairs - max(0, len(record["failed"].get(requirement.id, ())) - 1)


def standing(workflow: Workflow, per: str, record: Record, ended: bool) -> str:
    if record.get("skip"):
        # Skipping is no way out of a violation.
        return "rejected" if record["failed"] else "incomplete"
    standings = ["incomplete" if per == "item" and record["found"] is None else "delivered"]
    for requirement in requirements(workflow, per):
        if requirement.required:
            final = ended or rounds_left(requirement, record) <= 0
            standings.append(
                {
                    "violation": "rejected" if final else "incomplete",
                    "incomplete": "incomplete",
                    "unchecked": "quarantined",
                    "pass": "delivered",
                }[outcome(workflow, requirement, record)]
            )
    return min(standings, key=STANDINGS.index)


def standings(workflow: Workflow, work: Record) -> dict[str, str]:
    """No item stands better than the run as a whole."""
    whole = standing(workflow, "run", work["whole"], work["ended"])
    capped = {each: min(each, whole, key=STANDINGS.index) for each in STANDINGS}
    return {item: capped[record["stands"]] for item, record in work["items"].items()}


def status(work: Record, standings: dict[str, str]) -> str:
    if {"delivered", "rejected"}.issuperset(standings.values()):
        return "finished"
    return "ended" if work["ended"] else "open"
