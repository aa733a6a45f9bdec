"""A pytest plugin: with `-p tests.chinese`, Circle's modules load in Chinese."""

from circle_tui import i18n

i18n.speak("zh")
