"""The protocol's errors: each code's HTTP status and its fixed text."""

from circle_tui.i18n import _

ERRORS = {
    "SOURCE_UNAVAILABLE": (404, _("The Hub has no such thing for this account.")),
    "SOURCE_RETRYABLE": (503, _("The Hub is busy. Send the same request again shortly.")),
    "SYNC_RATE_LIMITED": (429, _("This account sent too many requests. Wait, then try again.")),
    "SYNC_VERSION_CONFLICT": (409, _("The Hub holds changes that this lacks. Merge them first.")),
    "SYNC_EPOCH_CHANGED": (409, _("The space was started afresh. Read its state again.")),
    "SYNC_MODE_LOCAL": (409, _("This account keeps its knowledge on its own devices only.")),
    "SYNC_PURGE_CONFIRMATION_REQUIRED": (403, _("The owner must confirm this on the Hub's page.")),
    "SYNC_BATCH_LIMIT": (413, _("The request, or something in it, is over a size limit.")),
    "SYNC_OBJECT_INVALID": (422, _("The request or an object breaks the sync format.")),
    "SYNC_OBJECT_HASH_MISMATCH": (422, _("Some bytes do not match their hash.")),
    "SYNC_OBJECT_MISSING": (422, _("The snapshot needs an object that was not uploaded.")),
    "SYNC_SESSION_EXPIRED": (422, _("The session has expired. Open a new one.")),
    "IDEMPOTENCY_MISMATCH": (422, _("This id was already used for a different request.")),
    "SPACE_CAPACITY_EXCEEDED": (422, _("The space is full. Ask the Hub's owner for more room.")),
    "SPACE_CREDENTIALS_DETECTED": (422, _("An item seems to hold a credential. Remove it.")),
    "SPACE_ENTRY_INVALID": (422, _("An entry or one of its quotations is too long.")),
    "SPACE_CONTENT_UNINSPECTABLE": (422, _("An item cannot be read as text.")),
    "SPACE_INDEX_LIMIT": (422, _("The space holds more than the Hub can index.")),
    "MEMORY_CREDENTIALS_DETECTED": (422, _("A memory seems to hold a credential. Remove it.")),
    "MEMORY_DOCUMENT_LIMIT": (422, _("A memory is too long. Shorten it.")),
    "MEMORY_SPACE_LIMIT": (422, _("Too much memory is enabled. Disable some of it.")),
}
