"""Share, read, dispute, ruling and inbox, from the command line, against a Hub process."""

import os
import pty
import subprocess
import sys

import pytest

from tests.cli.conftest import Circle

COMMAND = [sys.executable, "-m", "circle_tui"]


@pytest.fixture
def accounts(tmp_path):
    data, admin = tmp_path / "hub", Circle(tmp_path / "operator")
    tokens = {
        name: admin("hub", "user", "add", name, "--data", data, *["--admin"] * (name == "ann"))
        for name in ("ann", "bob", "cy")
    }
    serve = [*COMMAND, "hub", "serve", "--data", data, "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = "http://" + server.stdout.readline().partition("http://")[2].strip()
            homes = [Circle(tmp_path / name) for name in tokens]
            for home, made in zip(homes, tokens.values(), strict=True):
                home("connect", url, "--token-stdin", "--yes", input=made["token"])
            yield *homes, server
        finally:
            server.kill()


def fact(circle, name, statement):
    source = f"/Private/{name}.md"
    circle("new", source, "--file", "-", input=f"{statement}.\n")
    return circle("add", statement, "--source", source, "--quote", statement)["id"]


def approve(circle, id):
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    command = [*COMMAND, "--home", circle.home, "review", "approve", str(id)]
    subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, check=True)
    os.close(ours)
    os.close(theirs)


def test_share_read_dispute_ruling_and_inbox(accounts):
    ann, bob, cy, server = accounts
    old = fact(bob, "Staging", "Staging listens on port 8443")
    fact(bob, "Salary", "Staging engineers earn more")
    new = fact(cy, "Ports", "Staging listens on port 9443")
    bob("memory", "add", "Tools", "--text", "Use pnpm.")
    assert bob.refusal("share", old, "--yes")["code"] == "unsynced"
    bob("sync"), cy("sync")

    unanswered = bob.run("share", old)
    assert unanswered.exit_code == 1 and "/Private/Staging.md" in unanswered.stderr
    assert ann("team", "ls") == []
    bob("share", old, "--into", "/Ops notes", "--confidence", "high", "--yes")
    bob("share", "Tools", "--yes")
    cy("share", new, "--yes")
    bob("rm", old, "--yes"), bob("sync")

    found = {hit["owner"]: hit for hit in ann("search", "staging", "--scope", "team")}
    assert (found["bob"]["path"], found["bob"]["confidence"]) == ("/Ops notes", "high")
    assert sorted(hit["snippet"][-4:] for hit in found.values()) == ["8443", "9443"]
    bobs, cys = found["bob"]["address"], found["cy"]["address"]
    [quotation] = cy("show", bobs)["quotations"]
    assert "8443" in cy("show", quotation["address"])["text"]
    assert not any(word in str(ann("team", "ls")) for word in ("Salary", "earn", "Private"))
    assert 'scope="team" title="Tools" author="bob"' in cy("context")["text"]
    assert ann("ls", "-r") == ann("search", "staging") == []

    assert cy.refusal("team", "withdraw", bobs, "--yes")["code"] == "not_holder"
    cy("team", "edit", cys, "--scope", "since March", "--yes")
    cy("team", "dispute", bobs, cys, "--reason", "Two ports", "--yes")
    assert "disputed: Two ports" in bob.run("search", "port", "--scope", "team").stdout
    [dispute] = ann("team", "disputes")
    ruling = ("team", "rule", dispute["id"], "--superseded", bobs, "--note", "It moved.", "--yes")
    assert cy.refusal(*ruling)["code"] == "not_admin"
    ann(*ruling)
    assert ann("team", "disputes") == []

    assert [circle("inbox")["new"] for circle in (ann, bob, cy, bob)] == [0, 1, 1, 0]
    [waiting] = bob("review", "list")
    assert "It moved." in bob("review", "show", waiting["id"])["text"]
    approve(bob, waiting["id"])
    assert bob("review", "list") == []
    assert [hit["address"] for hit in ann("search", "staging", "--scope", "team")] == [cys]

    bob("team", "open", "/Private", "--to", "cy", "--yes")
    assert {each["title"] for each in cy("team", "ls", "--shared")} == {"Salary.md", "Staging.md"}
    assert ann("team", "ls", "--shared") == []
    bob("team", "close", "/Private", "--to", "cy")
    assert cy("team", "ls", "--shared") == []

    server.kill(), server.wait()
    context = bob("context")["text"]
    assert "Team memory was left out. Cannot reach" in context and "Use pnpm." in context
