import subprocess
import sys
from pathlib import Path


def test_pictures_in_chinese(pytestconfig):
    """The language is fixed as the screens are imported, so it takes another process."""
    words = ["-q", "-p", "tests.chinese", Path(__file__).with_name("in_chinese.py")]
    words += ["--snapshot-update"] * pytestconfig.getoption("update_snapshots")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *words],
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-4000:]
