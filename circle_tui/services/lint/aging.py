"""What time does to entries: sources change, reviews fall due, and procedures prove themselves."""

import textwrap
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from circle_tui.i18n import _
from circle_tui.services.briefing import uses
from circle_tui.services.knowledge import evidence
from circle_tui.services.knowledge.evidence import Reason
from circle_tui.services.lint import fixes
from circle_tui.services.lint.findings import Finding, Fix
from circle_tui.services.lint.survey import Page, Survey
from circle_tui.services.skills import promotion

NEXT_REVIEW = timedelta(days=90)


def changed(survey: Survey, project: Path | None) -> Iterator[Finding]:
    """Whether the statement still holds is for the person to say, so the fix only sets it aside."""
    db = survey.db
    sql = "SELECT entry FROM citations JOIN excerpts ON note = cited"
    citing_code = set(db.column(sql) if project else ())
    for item in (page.item for page in _entries(survey)):
        if item.reason != Reason.SOURCE_CHANGED and item.id not in citing_code:
            continue
        grounds = evidence.grounds_in(db, item.id, project)
        if lost := next((each for each in grounds if each.reason is Reason.SOURCE_CHANGED), None):
            why = _("{source} no longer says what it quotes.").format(source=lost.label)
            now = lost.now and textwrap.shorten(lost.now.text[:1000], 200, placeholder="…")
            message = f"{why} " + _("It now says: {now}").format(now=now) if now else why
            stored = f"{lost.label} no longer says what it quotes."
            fix = fixes.mark(_("Mark it stale"), item, lifecycle="stale", reason=stored)
            others = (lost.source,) if lost.source else ()
            yield Finding("source_changed", item, message, fix, others)


def overdue(survey: Survey) -> Iterator[Finding]:
    today = date.today()
    then = str(today + NEXT_REVIEW)
    label = _("It still holds: review it on {day}").format(day=then)
    dated = (page.item for page in survey.pages if page.in_use and page.item.review)
    for item in sorted(dated, key=lambda item: item.review or ""):
        if (item.review or "") <= str(today):
            message = _("Its review was due on {day}.").format(day=item.review)
            fix = fixes.mark(label, item, review=then)
            yield Finding("overdue", item, message, fix)


def proven(survey: Survey) -> Iterator[Finding]:
    db = survey.db
    for page in _entries(survey):
        item, kind = page.item, page.revision.body["content"]["kind"]
        if kind == "procedure" and not promotion.obstacle(db, item):
            message = promotion.offer_in(db, item.id).evidence[0]
            yield Finding("promotable", item, message, Fix(_("Review it as a skill"), None))
        elif kind == "pitfall" or (kind != "procedure" and "lesson" in item.tags):
            message = _("A candidate: write it as a procedure with success criteria.")
            if found := uses.uses_in(db, item.id):
                message += " " + _("Sessions that met it: {n:,}.").format(n=len(found))
            yield Finding("lesson", item, message)


def _entries(survey: Survey) -> Iterator[Page]:
    return (page for page in survey.pages if page.in_use and not page.is_note)
