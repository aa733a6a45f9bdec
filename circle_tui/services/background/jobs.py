"""The one durable queue, as the person sees and steers it."""

import hashlib
import time

from circle_tui.agents import programs
from circle_tui.errors import CircleError
from circle_tui.i18n import _
from circle_tui.services.home import reads, writes
from circle_tui.store import jobs
from circle_tui.store.db import Db
from circle_tui.store.jobs import Job as Job

# A question whose name starts so takes only yes or no.
AGAIN = "again:"
MAX_ANSWER = 20_000

get = reads(jobs.get)


def label(job: Job) -> str:
    return {
        "waiting": _("Will try again") if job.due else _("Waiting"),
        "running": _("Running"),
        "asking": _("Needs you"),
        "done": _("Done"),
        "failed": _("Failed"),
        "cancelled": _("Cancelled"),
    }[job.state]


def takes_yes(job: Job) -> bool:
    """Whether its open question is answered with a yes or no rather than with text."""
    return (job.asks or "").startswith(AGAIN)


def question_id(job: Job) -> str | None:
    """Names its open question, so that an answer typed twice cannot reach the next one."""
    return job.asks and f"{job.id}.{hashlib.sha256(job.asks.encode()).hexdigest()[:6]}"


@reads
def latest(db: Db, limit: int = 100, offset: int = 0) -> list[Job]:
    return jobs.select(db, "1 ORDER BY id DESC LIMIT ? OFFSET ?", limit, offset)


@reads
def questions(db: Db) -> list[Job]:
    return jobs.select(db, f"{jobs.OPEN} AND state = 'asking'")


@writes
def answer(db: Db, shown: Job, reply: str | bool) -> bool:
    """Answers the question that `shown` had. False, and no effect, if that is no longer open."""
    job = jobs.get(db, shown.id)
    if job.asks is None or job.asks != shown.asks:
        return False
    if takes_yes(job) != isinstance(reply, bool) or not str(reply).strip():
        how = _("Answer yes or no.") if takes_yes(job) else _("Answer it in words.")
        raise CircleError("bad_answer", _("That does not answer the question."), how)
    if len(str(reply)) > MAX_ANSWER:
        raise CircleError(
            "too_long",
            _("An answer holds at most {n:,} characters.").format(n=MAX_ANSWER),
            _("Put the rest in a file, and name that."),
        )
    programs.refuse_secrets(str(reply))
    jobs.settle(db, job.id, job.asks, reply)
    jobs.move(db, time.time(), job, "waiting", attempts=0)
    return True


@writes
def retry(db: Db, id: int) -> None:
    job = jobs.get(db, id)
    if job.state not in ("failed", "waiting"):
        raise CircleError("not_failed", _("Only a job that failed can be tried again."))
    jobs.move(db, time.time(), job, "waiting", attempts=0)


@writes
def cancel(db: Db, id: int) -> None:
    """Whichever process runs it stops within a moment."""
    job = jobs.get(db, id)
    if job.state not in ("done", "cancelled"):
        jobs.move(db, time.time(), job, "cancelled", _("Cancelled."))
