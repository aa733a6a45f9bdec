import json


def test_json_holds_no_character_that_a_terminal_acts_on(circle):
    statement = "Port \x9b2J 备份"
    printed = circle.run("add", statement, "--json").stdout
    assert "\x9b" not in printed and "备份" in printed
    assert json.loads(printed)["title"] == statement
