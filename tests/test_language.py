"""The Chinese catalog, and what must not vary with the language."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from circle_tui import i18n
from circle_tui.services.briefing import context, handoff
from circle_tui.services.transfer import importing
from tests import translations
from tests.support import note, repository, write_files
from tests.translations import chinese, english

PROGRAM = Path(sys.executable).with_name("circle")
HAN = re.compile("[\u4e00-\u9fff]")


def fields(text):
    return sorted(re.findall(r"\{[\w.]*(?:![ar])?(?::[^{}]*)?\}", text))


def test_the_catalog_is_whole_sound_and_compiled():
    """`make translations` lists what is missing, and compiles."""
    catalog = translations.read()
    assert [text for text, _place in translations.in_source() if text not in catalog] == []
    pairs = [(english(message), chinese(message)) for message in catalog if message.id]
    assert [en for en, zh in pairs if not zh] == []
    prose = [(en, zh) for en, zh in pairs if re.search(r"(?<![{\w])[a-z]{5}", en)]
    assert [en for en, zh in prose if not HAN.search(zh)] == []
    assert [zh for en, zh in pairs if fields(en) != fields(zh)] == []
    assert [
        zh for en, zh in pairs if set(re.findall("`.*?`", en)) - set(re.findall("`.*?`", zh))
    ] == []
    assert [zh for _en, zh in pairs if re.search("[你您]", zh)] == []
    assert translations.COMPILED.read_bytes() == translations.compiled(catalog)


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        *(({"LANG": name}, "zh") for name in ["zh_CN.UTF-8", "zh_SG", "zh-Hans-CN", "zh"]),
        *(({"LANG": name}, "en") for name in ["zh_TW.UTF-8", "de_DE", "C", ""]),
        ({"LANG": "zh_CN", "LC_ALL": "C.UTF-8"}, "en"),
        ({"LANG": "en_US", "LANGUAGE": "fr:zh_CN:en"}, "zh"),
        ({"LANGUAGE": "en_GB:zh_CN"}, "en"),
    ],
)
def test_the_locale_names_the_language(monkeypatch, variables, language):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert i18n.of_locale() == language


async def test_a_chinese_process_on_a_home_made_in_english(home, tmp_path):
    def circle(*words, language="zh_CN"):
        env = os.environ | {"LANGUAGE": language}
        command = [PROGRAM, *words, "--home", home.path]
        done = subprocess.run(
            command, capture_output=True, text=True, env=env, cwd=tmp_path, check=False
        )
        return done.stdout + done.stderr

    await note(home, "/Search.md", "Cancel\n")
    assert circle("show", "/Search.md") == "Cancel\n"  # the person's own words
    assert "已创建" not in circle("history", "/Search.md", "--json")
    await note(home, "/Links.md", "[[Serch]] [[Gone]]\n")
    ids = [each["id"] for each in json.loads(circle("lint", "--json"))["findings"]]
    listed = circle("lint")
    assert ids and "修复" in listed and all(id in listed for id in ids)
    assert "/nowhere 处没有内容" in circle("show", "/nowhere")
    assert not HAN.search(circle("show", "/nowhere", "--json") + circle("context"))
    (home.path / "settings.toml").write_text('language = "zh"')
    assert "未连接" in circle("status", language="en")  # translated as its module loads
    assert "# 只看有来源佐证的内容" in circle("search", "--help", language="en")
    assert "错误：缺少参数" in circle("show", language="en")
    (home.path / "settings.toml").write_text('language = "en"')
    assert "Not connected" in circle("status")


async def test_what_an_agent_gets_from_the_app_is_the_same_in_chinese(home, tmp_path):
    project = repository(tmp_path / "shop")
    write_files(project, {"AGENTS.md": "Be brief.\n" * 9_000})
    notes = write_files(tmp_path / "notes", {"plan.md": "---\nlayer: plan\n---\n# Plan\nShip.\n"})
    await importing.import_paths(home, [notes])
    await note(home, "/a.md", "# Alpha\n")

    async def given():
        passed = await handoff.assemble(home, project, messages=[("user", "word " * 9_000)])
        return (await context.session(home, project)).text, passed.text

    before = await given()
    i18n.speak("zh")
    try:
        assert i18n._("Cancel") == "取消"
        assert await given() == before
    finally:
        i18n.speak("en")
    assert "was cut" in before[0] and "Omitted here" in before[1]
