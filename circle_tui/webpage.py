"""The frame of every page that a browser is shown: the Hub's, and the one that ends a sign-in."""

import base64
import hashlib

from markupsafe import Markup

_STYLE = Markup("""
:root { color-scheme: light dark; --back: #f3f5f9; --card: #fff; --line: #c9d0dd; --text: #1b1f2a;
  --soft: #566074; --main: #1f5fc4; --bad: #b3261e }
@media (prefers-color-scheme: dark) { :root { --back: #14171f; --card: #1b1f2a; --line: #3c455c;
  --text: #dde2ec; --soft: #9aa4b8; --main: #7fb4ff; --bad: #ff8f8f } }
* { box-sizing: border-box }
body { margin: 0; padding: 8vh 1rem 2rem; background: var(--back); color: var(--text);
  font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
header, main { max-width: 28rem; margin: auto }
header { display: flex; align-items: center; gap: .5rem; padding: 0 .25rem 1rem; font-weight: 600 }
header::before { content: ""; width: 1.25rem; height: 1.25rem; border-radius: 50%;
  border: .25rem solid var(--main) }
main { padding: 1.75rem; border: 1px solid var(--line); border-radius: .75rem;
  background: var(--card) }
main > :last-child { margin-bottom: 0 }
h1 { margin: 0 0 .75rem; font-size: 1.4rem; line-height: 1.25 }
ul { padding-left: 1.25rem }
code { font-size: .9em; white-space: nowrap }
label { display: block; margin-top: 1rem; font-weight: 600 }
input, button { padding: .6rem .75rem; border: 1px solid var(--line); border-radius: .4rem;
  font: inherit; color: inherit; background: none }
input { display: block; width: 100%; margin-top: .25rem; font-weight: 400 }
button { margin: 1.5rem .5rem 0 0; padding-inline: 1.5rem; font-weight: 600; cursor: pointer }
button.primary, button.danger { border-color: transparent; color: var(--card) }
button.primary { background: var(--main) }
button.danger { background: var(--bad) }
:focus-visible { outline: 2px solid var(--main); outline-offset: 2px }
.problem { padding-left: .75rem; border-left: 3px solid var(--bad); color: var(--bad) }
.aside { margin-top: 1.5rem; color: var(--soft); font-size: .875rem }
""")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_FRAME = Markup("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Circle</title>
<style>{style}</style>
<header>Circle</header>
<main><h1>{title}</h1>{body}</main>
</html>
""")


def document(title: str, *parts: Markup) -> str:
    return _FRAME.format(title=title, style=_STYLE, body=Markup("\n").join(parts))


def paragraph(text: str, kind: str = "", **values: object) -> Markup:
    """`values` fill the text's fields, and are escaped unless they are `Markup`.

    `kind` is `problem` or `aside`.
    """
    filled = Markup.escape(text).format(**values) if values else text
    role = Markup(' role="alert"') if kind == "problem" else ""
    return Markup('<p class="{}"{}>{}</p>').format(kind, role, filled)


def strong(text: str) -> Markup:
    """For a name that someone else chose: it cannot reorder the words around it."""
    return Markup("<strong><bdi>{}</bdi></strong>").format(text)


def headers(leads_to: str = "") -> dict[str, str]:
    """No script, no frame and nothing fetched. A form goes to its own origin, or `leads_to`."""
    return {
        "Content-Security-Policy": (
            f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none';"
            f" frame-ancestors 'none'; form-action 'self' {leads_to}"
        ).rstrip(),
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin would be null
        "X-Content-Type-Options": "nosniff",
    }
