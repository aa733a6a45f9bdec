"""The one error type."""


class CircleError(Exception):
    """A refusal or failure: a stable `code` for programs, its cause, and the next step."""

    def __init__(self, code: str, message: str, next: str = "") -> None:
        super().__init__(code, message, next)
        self.code = code
        self.message = message
        self.next = next

    def __str__(self) -> str:
        return f"{self.message} {self.next}".rstrip()
