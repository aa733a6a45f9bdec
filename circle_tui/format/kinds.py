"""The kinds of object, and the format's fixed sizes."""

from enum import StrEnum


class Kind(StrEnum):
    BYTES = "bytes"
    NOTE = "source_revision"
    ENTRY = "entry_revision"
    FOLDER = "directory_revision"
    MEMORY = "memory_revision"
    PACK = "pack_manifest"
    DELETION = "deletion"
    PAGE = "inventory_page"
    SNAPSHOT = "snapshot"


ITEM_KINDS = (Kind.FOLDER, Kind.NOTE, Kind.ENTRY, Kind.MEMORY, Kind.PACK)
CONTENT_KINDS = ("definition", "behaviour", "case", "defect", "observation", "procedure", "pitfall")
# All that Circle adds to an entry lives under this one key of its data.
OWN_KEY = "circle"

MIB = 2**20
MAX_CHUNK_BYTES = MIB
MAX_OBJECT_BYTES = 8 * MIB
MAX_NOTE_BYTES = 32 * MIB
MAX_CONTENT_BYTES = 4 * MIB
MAX_QUOTATION = 65_536
MAX_SET = 500
MAX_ROWS = MAX_SET * MAX_SET
