import re
import subprocess
import sys
from pathlib import Path


def python(*arguments):
    root = Path(__file__).parents[2]
    return subprocess.run(
        [sys.executable, *arguments], cwd=root, capture_output=True, text=True, check=False
    )


def test_random_keys_crash_nothing_and_write_nothing_unconfirmed():
    run = python("-m", "tests.monkey", "--seeds", "0:1", "--steps", "2000")
    assert run.returncode == 0, run.stdout + run.stderr
    events, writes, screens = map(int, re.findall(r"\d+", run.stdout.splitlines()[-1]))
    assert events >= 2000 and writes >= 1 and screens >= 10


def test_its_fence_holds(tmp_path):
    (box := tmp_path / "box").mkdir()
    (tmp_path / "beside").write_text("kept")
    script = f"""
import os, socket, subprocess, sys, pytest
from tests.monkey import fence
ours = socket.create_server(("127.0.0.1", 0))
fence({str(box.resolve())!r})
open("inside", "w").close()
for act in [
    lambda: open("../beside"), lambda: open("../beside", "w"), lambda: os.remove("../beside"),
    lambda: os.rename("inside", "../moved"), lambda: os.scandir(".."), lambda: os.mkdir("../new"),
    lambda: subprocess.run([sys.executable, "-V"]),
    lambda: socket.socket().connect(ours.getsockname()),
]:
    pytest.raises(PermissionError, act)
"""
    run = python("-c", script)
    assert run.returncode == 0, run.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["beside", "box", "inside"]
