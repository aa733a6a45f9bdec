"""Projects in repositories that git itself made."""

import subprocess

import pytest

from circle_tui.services.knowledge import projects
from tests.support import write_files


def git(folder, *words):
    person = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *person, *words], capture_output=True, check=True)


def repository(folder, remote=None, files=None):
    folder.mkdir(parents=True)
    git(write_files(folder, files or {}), "init")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def committed(folder, message="first"):
    git(folder, "commit", "--allow-empty", "-m", message)
    return folder


def test_a_short_form_is_expanded_as_git_would(tmp_path):
    folder = repository(tmp_path / "a", "gh:acme/shop")
    git(folder, "config", "--global", "url.git@github.com:.insteadOf", "gh:")
    assert projects.find(folder).key == "github.com/acme/shop"


def test_origin_counts_before_other_remotes(tmp_path):
    folder = repository(tmp_path / "a")
    git(folder, "remote", "add", "fork", "git@github.com:me/shop")
    assert projects.find(folder).key == "github.com/me/shop"
    git(folder, "remote", "add", "origin", "git@github.com:acme/shop")
    assert projects.find(folder).key == "github.com/acme/shop"


@pytest.mark.parametrize("remote", [None, "git@github.com:acme/shop.git"])
def test_worktrees_clones_and_subfolders_are_one_project(tmp_path, remote):
    first = committed(repository(tmp_path / "shop", remote, {"src/a.py": ""}))
    git(first, "worktree", "add", tmp_path / "tree")
    git(tmp_path, "clone", first, "clone")
    found = [projects.find(tmp_path / name) for name in ("shop/src", "tree", "clone")]
    assert [project.root.name for project in found] == ["shop", "tree", "clone"]
    assert len({project.key for project in found}) == 1
    assert projects.find(first.rename(tmp_path / "moved")).key == found[0].key


def test_unrelated_folders_of_one_name_differ(tmp_path):
    folders = [repository(tmp_path / name / "shop") for name in "abcd"]
    committed(folders[0], "one")
    committed(folders[1], "another")
    keys = [projects.find(folder).key for folder in folders]
    for folder, own in zip(folders, keys, strict=True):
        assert [key for key in keys if projects.goes_by(projects.find(folder), key)] == [own]


def test_a_project_still_goes_by_its_earlier_keys(tmp_path):
    folder = repository(tmp_path / "shop")
    keys = [projects.find(folder).key, projects.find(committed(folder)).key]
    git(folder, "remote", "add", "origin", "git@github.com:acme/shop")
    now = projects.find(folder)
    assert now.key not in keys
    assert all(projects.goes_by(now, key) for key in keys)
