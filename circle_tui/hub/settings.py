"""What a Hub allows and offers."""

from dataclasses import dataclass, field
from pathlib import Path

from circle_tui.format.wire import PACK_FILES, Limits

BRIEF_RESULT = "brief-result"
DEVICES = "devices"
ERROR_DETAIL = "error-detail"
FIRST_SYNC_NOTICE = "first-sync-notice"
PURGE_CONFIRMATION = "purge-confirmation"
REVISION_TIMES = "revision-times"
STATE_WAIT = "state-wait"
CAPABILITIES = frozenset(
    {
        BRIEF_RESULT,
        DEVICES,
        ERROR_DETAIL,
        FIRST_SYNC_NOTICE,
        PACK_FILES,
        PURGE_CONFIRMATION,
        REVISION_TIMES,
        STATE_WAIT,
    }
)


@dataclass(frozen=True)
class Settings:
    """Capacity and rate are for each account. With no capabilities, a Hub speaks plain v1."""

    limits: Limits = field(default_factory=Limits)
    capacity_bytes: int = 2**30
    # More than one process can answer, so that it never slows a first sync.
    requests_per_minute: int = 60_000
    capabilities: frozenset[str] = CAPABILITIES
    # The host names that it answers to, besides `localhost` and bare addresses.
    names: frozenset[str] = frozenset()
    call_log: Path | None = None
