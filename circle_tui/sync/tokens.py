"""Where the Hub's credential is kept: the keyring or, without one, an owner-only file."""

import asyncio
import json
import os
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from circle_tui.errors import CircleError
from circle_tui.format.canonical import sha256
from circle_tui.i18n import _
from circle_tui.sync.ledger import Binding

T = TypeVar("T")

VARIABLE = "CIRCLE_TOKEN"
SERVICE = "circle"
KEYRING_SECONDS = 10
LOCK_SECONDS = 90


def digest(token: str) -> str:
    return sha256(token.encode())[:16]


def well_formed(token: str) -> bool:
    return bool(token) and token.isascii() and token.isprintable() and " " not in token


class Issuer(NamedTuple):
    """Where a sign-in is renewed and revoked, and as which OAuth client."""

    client_id: str
    resource: str
    token_url: str
    revocation_url: str


class Credential(NamedTuple):
    """A way into one account at `hub`. Only a sign-in through the browser has an `issuer`.

    `identity` outlasts a refresh: a digest of the account's id if the Hub tells it, and otherwise
    of the first token.
    """

    hub: str
    token: str
    identity: str
    account: str = ""
    refresh: str = ""
    issuer: Issuer | None = None

    @classmethod
    def of_token(cls, hub: str, token: str) -> "Credential":
        return cls(hub, token, digest(token))

    def __repr__(self) -> str:
        return f"Credential(hub={self.hub!r})"


class Tokens:
    """One home's credential. A `throw_away` home keeps clear of the keyring and the environment."""

    def __init__(self, home: Path) -> None:
        self.file = home / "hub-token"
        self.throw_away = False

    def override(self) -> str:
        return "" if self.throw_away else os.environ.get(VARIABLE, "").strip()

    async def save(self, client_id: str, credential: Credential) -> str:
        """Returns where it went: `environment`, `keyring` or `file`."""
        if self.override() == credential.token:
            return "environment"
        if not self.throw_away and await _to_keyring(client_id, credential):
            return "keyring"
        self._to_file(credential)
        return "file"

    async def replace(self, binding: Binding, credential: Credential) -> None:
        """In the place that the person was told of, or nowhere."""
        if binding.token_in == "file":
            self._to_file(credential)
        elif not await _to_keyring(binding.client_id, credential):
            message = _("The keyring did not take the renewed token.")
            raise CircleError("keyring_failed", message, _("Unlock it, then sync again."))

    async def load(self, binding: Binding) -> Credential | None:
        token = self.override()
        return Credential.of_token(binding.url, token) if token else await self.stored(binding)

    async def stored(self, binding: Binding) -> Credential | None:
        text = ""
        with suppress(OSError, ValueError, TypeError):
            if binding.token_in == "keyring":
                text = await _keyring(lambda ring: ring.get_password(SERVICE, binding.client_id))
            elif binding.token_in == "file":
                text = self.file.read_text()
            kept = Credential(**json.loads(text))
            # Another process may have connected this home elsewhere since `binding` was read.
            if kept.hub == binding.url:
                return kept._replace(issuer=kept.issuer and Issuer(*kept.issuer))
        return None

    async def forget(self, binding: Binding) -> None:
        if binding.token_in == "keyring":
            await _keyring(lambda ring: ring.delete_password(SERVICE, binding.client_id))
        elif binding.token_in == "file":
            self.file.unlink(missing_ok=True)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """One process at a time. The lock ends with its holder."""
        from filelock import AsyncFileLock

        path = self.file.with_suffix(".lock")
        lock = AsyncFileLock(path, timeout=LOCK_SECONDS, mode=0o600, run_in_executor=False)
        try:
            await lock.acquire()
        except OSError as error:  # which a timeout is too
            raise _unusable(path, error.strerror or error) from error
        try:
            yield
        finally:
            await lock.release()

    def _to_file(self, credential: Credential) -> None:
        """Whole or not at all, so that a crash never loses the last good one."""
        draft = self.file.with_suffix(".new")
        try:
            draft.unlink(missing_ok=True)
            draft.touch(mode=0o600, exist_ok=False)
            with draft.open("w") as file:
                json.dump(credential._asdict(), file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.file)
        except OSError as error:
            raise _unusable(self.file, error.strerror) from error


def _unusable(path: Path, cause: object) -> CircleError:
    return CircleError(
        "token_unusable",
        _("Cannot use {path}: {cause}.").format(path=path, cause=cause),
        _("Check the disk's free space and the folder's permissions, then try again."),
    )


async def _to_keyring(client_id: str, credential: Credential) -> bool:
    text = json.dumps(credential._asdict())
    await _keyring(lambda ring: ring.set_password(SERVICE, client_id, text))
    # Some keyrings accept anything and keep nothing.
    return bool(await _keyring(lambda ring: ring.get_password(SERVICE, client_id)) == text)


async def detached(work: Callable[[], T]) -> T | None:
    """For what can block for ever: in a thread that does not hold up exit. None if it fails."""
    answer: Future[T | None] = Future()
    answer.set_running_or_notify_cancel()

    def run() -> None:
        try:
            answer.set_result(work())
        except Exception:  # noqa: BLE001 (each keyring backend has errors of its own)
            answer.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(answer)


async def _keyring(call: Callable[[Any], Any]) -> Any:
    """None when there is no keyring, or it fails or stays locked."""

    def ask() -> Any:
        import keyring

        return call(keyring)

    with suppress(TimeoutError):
        return await asyncio.wait_for(detached(ask), KEYRING_SECONDS)
