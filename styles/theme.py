"""The colours, once for style sheets and once, by name, for text."""

from rich.theme import Theme as TextStyles
from textual.color import Color
from textual.theme import Theme

DARK = Theme(
    name="circle-dark",
    primary="#7fb4ff",
    secondary="#9aa4b8",
    accent="#c9a7ff",
    foreground="#dde2ec",
    background="#14171f",
    surface="#1b1f2a",
    panel="#2a3040",
    success="#86d49a",
    warning="#f0c36d",
    error="#ff8f8f",
    dark=True,
)

LIGHT = Theme(
    name="circle-light",
    primary="#1f5fbf",
    secondary="#5a6478",
    accent="#7a3fc4",
    foreground="#1f2430",
    background="#fbfaf7",
    surface="#efede7",
    panel="#e0e2e8",
    success="#1a7338",
    warning="#8a5a00",
    error="#b42330",
    dark=False,
)
THEMES = {"dark": DARK, "light": LIGHT}

# Under NO_COLOR, what a background would have set apart.
WITHOUT_COLOUR = TextStyles(
    {
        "muted": "dim",
        "rule": "dim",
        "tab": "bold reverse",
        "subtab": "bold underline",
        "mark": "bold underline",
        "added.word": "bold underline",
        "removed.word": "bold strike",
    },
    inherit=False,
)


def text_styles(theme: Theme) -> TextStyles:
    def wash(colour: str | None, strength: float) -> str:
        return Color.parse(theme.background or "").blend(Color.parse(colour or ""), strength).hex

    heading = f"bold {theme.primary}"
    return TextStyles(
        {
            "muted": theme.secondary or "",
            "key": heading,
            "heading": heading,
            "tab": f"bold {theme.background} on {theme.primary}",
            "subtab": f"{heading} on {theme.panel}",
            "you": f"bold {theme.accent}",
            "rule": wash(theme.secondary, 0.35),
            "good": theme.success or "",
            "warn": theme.warning or "",
            "bad": theme.error or "",
            "mark": f"bold {theme.warning}",
            "added": f"on {wash(theme.success, 0.13)}",
            "added.word": f"bold on {wash(theme.success, 0.32)}",
            "removed": f"on {wash(theme.error, 0.13)}",
            "removed.word": f"bold on {wash(theme.error, 0.32)}",
            "markdown.h1": f"{heading} underline",
            "markdown.h2": heading,
            "markdown.h3": "bold",
            "markdown.h4": "bold italic",
            "markdown.code": theme.accent or "",
            "markdown.block_quote": theme.secondary or "",
            "markdown.item.bullet": theme.primary,
            "markdown.item.number": theme.primary,
            "markdown.link": theme.primary,
            "markdown.link_url": theme.secondary or "",
            "markdown.hr": theme.panel or "",
            "markdown.table.border": theme.secondary or "",
            "markdown.table.header": "bold",
        }
    )
