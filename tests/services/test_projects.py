import pytest

from circle_tui.services.knowledge import projects
from tests.support import repository, secret_line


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


def test_a_plain_folder_is_no_project(tmp_path):
    assert projects.find(tmp_path) is None
