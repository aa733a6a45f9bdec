"""Where the Hub's token is kept: the keyring or, without one, an owner-only file."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from circle_tui.format.canonical import sha256
from circle_tui.sync.ledger import Binding

VARIABLE = "CIRCLE_TOKEN"
SERVICE = "circle"
KEYRING_SECONDS = 10


def digest(token: str) -> str:
    return sha256(token.encode())[:16]


class Tokens:
    """One home's token. A `throw_away` home keeps clear of the keyring and the environment."""

    def __init__(self, home: Path) -> None:
        self.file = home / "hub-token"
        self.throw_away = False

    async def save(self, client_id: str, token: str) -> str:
        """Returns where it went: `environment`, `keyring` or `file`."""
        if self._override() == token:
            return "environment"
        if not self.throw_away:
            await _keyring(lambda ring: ring.set_password(SERVICE, client_id, token))
            # Some keyrings accept anything and keep nothing.
            if await _keyring(lambda ring: ring.get_password(SERVICE, client_id)) == token:
                return "keyring"
        self.file.touch(mode=0o600)
        self.file.write_text(token)
        return "file"

    async def load(self, binding: Binding) -> str | None:
        token = self._override()
        if not token and binding.token_in == "keyring":
            token = await _keyring(lambda ring: ring.get_password(SERVICE, binding.client_id))
        if not token and binding.token_in == "file":
            with suppress(OSError):
                token = self.file.read_text().strip()
        return token or None

    async def forget(self, binding: Binding) -> None:
        if binding.token_in == "keyring":
            await _keyring(lambda ring: ring.delete_password(SERVICE, binding.client_id))
        self.file.unlink(missing_ok=True)

    def _override(self) -> str:
        return "" if self.throw_away else os.environ.get(VARIABLE, "").strip()


async def _keyring(call: Callable[[Any], Any]) -> Any:
    """None when there is no keyring, or it fails or stays locked.

    A locked one can block for ever, so it gets a thread that does not hold up exit.
    """
    answer: Future[Any] = Future()
    answer.set_running_or_notify_cancel()

    def ask() -> None:
        try:
            import keyring

            answer.set_result(call(keyring))
        except Exception:  # noqa: BLE001 (each backend has errors of its own)
            answer.set_result(None)

    threading.Thread(target=ask, daemon=True).start()
    with suppress(TimeoutError):
        return await asyncio.wait_for(asyncio.wrap_future(answer), KEYRING_SECONDS)
