import pytest

from tests.sync.conftest import hub  # noqa: F401

FILES = {
    "SKILL.md": b"---\r\nname: Tidy Up\r\ndescription: Keeps things neat.\r\n---\r\nBe tidy.\r\n",
    "references/r\u00e8gles et id\u00e9es.md": "Propret\u00e9".encode("cp1252"),
    "scripts/run.sh": b"#!/bin/sh\necho tidy\n",
    "skill.json": b'{"its": "own"}',
    "examples/empty": b"",
    ".editorconfig": b"root = true\n",
    "logo.png": bytes(range(256)),
}


@pytest.fixture
def folder(tmp_path):
    """A skill with paths and modes that a manifest cannot hold."""
    root = tmp_path / "source"
    for path, data in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    (root / "scripts/run.sh").chmod(0o755)
    return root


def tree(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(f.relative_to(root)): (f.read_bytes(), f.stat().st_mode & 0o100) for f in files}
