import pytest

from circle_tui.services import projects
from tests.support import git, repository, secret_line


def committed(folder, message="first"):
    git(folder, "commit", "--allow-empty", "-m", message)
    return folder


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://github.com/acme/shop", "github.com/acme/shop"),
        ("https://www.GitHub.com/Acme/Shop.git/", "github.com/acme/shop"),
        ("git@github.com:acme/shop.git", "github.com/acme/shop"),
        ("github.com:/acme/shop.git", "github.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "github.com/acme/shop"),
        ("https://me:{secret}@github.com/acme/shop.git", "github.com/acme/shop"),
        ("https://me@corp:a/b#{secret}@github.com/acme/shop", "github.com/acme/shop"),
        ("https://github.com/acme/shop.git?access={secret}", "github.com/acme/shop"),
        ("git@ssh.dev.azure.com:v3/acme/My%20Web/shop", "dev.azure.com/acme/my%20web/shop"),
        ("https://acme@dev.azure.com/acme/My%20Web/_git/shop", "dev.azure.com/acme/my%20web/shop"),
        ("https://git.example.com/scm/web/shop.git", "git.example.com/web/shop"),
        ("ssh://git@git.example.com:7999/web/shop.git", "git.example.com/web/shop"),
        ("https://github.com/scm/shop.git", "github.com/scm/shop"),
    ],
)
def test_the_key_is_the_remote_however_it_is_reached(tmp_path, url, key):
    folder = repository(tmp_path / "checkout", url.format(secret=secret_line()[1]))
    assert projects.find(folder) == (folder, key, "shop")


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


def test_a_plain_folder_is_no_project(tmp_path):
    assert projects.find(tmp_path) is None
