"""The one error type."""

from circle_tui.i18n import _


class CircleError(Exception):
    """A refusal or failure: a stable `code` for programs, its cause, and the next step."""

    def __init__(self, code: str, message: str, next: str = "") -> None:
        super().__init__(code, message, next)
        self.code = code
        self.message = message
        self.next = next

    def __str__(self) -> str:
        return f"{self.message} {self.next}".rstrip()


def changed_meanwhile(what: object) -> CircleError:
    return CircleError(
        "stale",
        _("{item} changed meanwhile, so nothing was saved.").format(item=what),
        _("Look at it again, then repeat what you did."),
    )
