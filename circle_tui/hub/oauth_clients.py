"""The programs that may ask for a sign-in: public clients on the person's own machine.

Anyone may register, so a client's id simply spells out what it registered. Nothing is stored,
and strangers cannot fill the database.
"""

import base64
import json
import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field

_LOOPBACK = re.compile(
    r"http://(?P<host>127\.0\.0\.1|\[::1\]|localhost)(?P<port>:[0-9]{1,5})?"
    r"(?P<rest>[/?][A-Za-z0-9._~%/?=&+-]{0,200})?"
)


def _loopback(uri: str) -> str:
    # A code that can only come back to the person's machine is of no use to a site that lures them.
    if not _LOOPBACK.fullmatch(uri):
        raise ValueError("not a loopback address")
    return uri


def _label(name: str) -> str:
    return "".join(letter for letter in name if letter.isprintable())[:80]


class Client(BaseModel):
    client_name: Annotated[str, AfterValidator(_label)] = ""
    redirect_uris: list[Annotated[str, AfterValidator(_loopback)]] = Field(
        min_length=1, max_length=5
    )

    @classmethod
    def with_id(cls, id: str) -> Self | None:
        try:
            name, *uris = json.loads(base64.urlsafe_b64decode(id + "=="))
            client = cls(client_name=name, redirect_uris=uris)
        except (ValueError, TypeError, RecursionError):
            return None
        return client if client.id == id else None

    @property
    def id(self) -> str:
        spelled = json.dumps([self.client_name, *self.redirect_uris], ensure_ascii=False)
        return base64.urlsafe_b64encode(spelled.encode()).decode().rstrip("=")

    def listens_at(self, uri: str) -> bool:
        """On any port, since a program takes whichever is free."""
        return _without_port(uri) in map(_without_port, self.redirect_uris)


def policy_source(uri: str) -> str:
    """A client's address as a Content-Security-Policy names it, which it cannot for IPv6."""
    parts = _LOOPBACK.fullmatch(uri)
    assert parts
    return "http:" if parts["host"] == "[::1]" else f"http://{parts['host']}{parts['port'] or ''}"


def _without_port(uri: str) -> tuple[str, str] | None:
    parts = _LOOPBACK.fullmatch(uri)
    return (parts["host"], parts["rest"] or "/") if parts else None
