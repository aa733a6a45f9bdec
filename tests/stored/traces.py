"""Looking for text in every file of a folder, however it is stored."""

import base64
import re
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing, suppress

# In a process of its own: closing a file here would drop the locks that SQLite holds on it.
_READ = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"


def holders(folder, word):
    """The files, tables and word indexes under `folder` that hold `word`, in any case."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    found = {str(path.relative_to(folder)) for path in files if _holds(_bytes(path), word)}
    for path in files:
        if path.suffix in (".db", ".sqlite3"):
            found |= {table for table, value in _values(path) if _holds(value, word)}
    return found


def _bytes(path):
    if ".db" not in path.name and ".sqlite3" not in path.name:
        return path.read_bytes()
    return subprocess.check_output([sys.executable, "-IS", "-c", _READ, path])


def _values(path):
    with closing(sqlite3.connect(path)) as db:
        tables = [row[0] for row in db.execute("SELECT name FROM sqlite_schema WHERE type='table'")]
        if "words" in tables:  # its terms share their prefixes, so the bytes do not show them
            db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, words, row)")
            tables[tables.index("words")] = "terms"
        for table in tables:
            for row in db.execute(f'SELECT * FROM "{table}"'):
                yield from ((table, v if isinstance(v, bytes) else str(v).encode()) for v in row)


def _holds(data, word):
    forms = [data]
    for start in re.finditer(rb"\x78[\x01\x5e\x9c\xda]", data):  # objects, on free pages too
        with suppress(zlib.error):
            forms.append(zlib.decompressobj().decompress(data[start.start() :][:20_000]))
    for run in re.findall(rb"[A-Za-z0-9+/]{16,}", b" ".join(forms)):
        forms.append(base64.b64decode(run[: len(run) // 4 * 4]))
    spellings = [word.lower().encode(codec) for codec in ("utf-8", "utf-16-le")]
    return any(spelling in form.lower() for form in forms for spelling in spellings)
