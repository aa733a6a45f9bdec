"""The detectors of the format's credential scan.

Each pattern runs only on a text that holds its cue, and repeats a bounded number of times or
possessively, which keeps the scan linear.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from circle_tui.checks.credentials.disguises import from_base64
from circle_tui.checks.credentials.labels import VALUE, labelled
from circle_tui.checks.credentials.patterns import regex
from circle_tui.checks.credentials.values import is_password, is_placeholder, is_token


class _Rule(NamedTuple):
    """`cue` is sought in the lower-case text; `pattern`'s group `value` must pass `test`."""

    kind: str
    cue: str
    pattern: str
    test: Callable[[str], bool]


def detect(text: str) -> tuple[int, str] | None:
    """The position and kind of the first credential that is written out in `text`."""
    if len(text) < 8:
        return None
    hits = list(_hits(text))
    if not hits:
        return None
    # Of several on the first such line, the earlier rule names it more exactly.
    line_end = text.find("\n", min(hits)[0]) % (len(text) + 1)
    return next(hit for hit in hits if hit[0] <= line_end)


def _hits(text: str) -> Iterator[tuple[int, str]]:
    lower = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    for kind, _cue, pattern, test in [rule for rule in _RULES if rule.cue in lower]:
        for match in regex(pattern).finditer(text):
            if test(match["value"]):
                yield match.start(), kind
                break
    yield from ((at, "password_assignment") for at in labelled(text, lower))


def _is_key(value: str) -> bool:
    """For a value whose surroundings already say what it is."""
    return len(set(value)) > 5 and not is_placeholder(value)


def _is_mixed(value: str) -> bool:
    return bool(regex("[0-9]").search(value) and regex("[A-Za-z]").search(value)) and _is_key(value)


def _is_issued(value: str) -> bool:
    """For a prefix that also starts ordinary names, as in `sk-learn-tutorial-2024`."""
    return regex(r"[A-Za-z0-9]{12}").search(value) is not None and is_token(value[:200])


def _is_hub_token(value: str) -> bool:
    """A name of just that length has no capitals scattered through it."""
    return len(regex("[A-Z]+").findall(value)) > 2


def _is_login(encoded: str) -> bool:
    login = regex(r"[^:\s]*:([^\r\n]+)\n?").fullmatch(from_base64(encoded) or "")
    return login is not None and (is_password(login[1]) or _is_odd_word(login[1]))


def _is_odd_word(word: str) -> bool:
    """Nobody encodes a mention, so inside base64 even a plain word is a password."""
    return len(word) >= 6 and not is_placeholder(word)


def _is_jwt_header(encoded: str) -> bool:
    return '"alg"' in (from_base64(encoded) or "")


def _vendor(cue: str, prefix: str, rest: str, test: Callable[[str], bool] = _is_key) -> _Rule:
    # The prefix comes before the look-behind because a search for a literal start is far faster.
    pattern = rf"{prefix}(?<![A-Za-z0-9]{prefix})(?P<value>{rest})(?![A-Za-z0-9])"
    return _Rule("cloud_key", cue, pattern, test)


def _command(cue: str, lead: str) -> _Rule:
    return _Rule("password_assignment", cue, lead + VALUE, is_password)


_PEM = (
    r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?[ ]?-{4,5}"
    r"""(?:[\s>"'`+#*,\\]|(?<=\\)[nr]|//|[A-Za-z-]{1,30}: [^\r\n]{0,100}+){0,200}+"""
    r"(?P<value>[A-Za-z0-9+/]{32,64})"
)
_PUTTY = r"Private-Lines: ?\d{1,4}\s{1,80}+(?P<value>[A-Za-z0-9+/]{32,64})"
_JWT = r"(?P<value>e(?<![\w-]e)[wy][\w-]{10,}+)\.[\w-]{2,}+\.[\w-]{10}"
_HUB_TOKEN = r"(?a)circle_(?P<value>[\w-]{43})(?![\w-])"
_TOKEN = r"(?P<value>[\w.~+/=-]{%d,200})"
_HEADER = (
    r"""["'\]]{0,2}[ ]?%s[ \t]{0,20}["'`]?(?!(?i:basic) )(?:[A-Za-z-]{1,20} )?""" + _TOKEN % 16
)
_URL = r"://[^\s:/@]{0,200}+:(?P<value>[^\s/]{1,200})@[\w\[]"
_CURL = r"""curl\b(?s:.){0,300}?\s(?:-u ?|--user[ =])["']?[^\s:]{1,80}+:(?P<value>[^\s"']{1,200})"""
_PGPASS = (
    r"(?m):(?:\d{4,5}|\*):[A-Za-z_*][\w-]{0,63}+:[A-Za-z_*][\w.@-]{0,63}+:(?P<value>[!-~]{6,200}+)$"
)

_RULES = (
    _Rule("private_key", "private key", _PEM, _is_key),
    _Rule("private_key", "private-lines", _PUTTY, _is_key),
    _vendor("akia", "AKIA", "[A-Z0-9]{16}"),
    _vendor("asia", "ASIA", "[A-Z0-9]{16}", _is_mixed),
    _vendor("aiza", "AIza", r"[\w-]{35}"),
    _vendor("gocspx-", "GOCSPX-", r"[\w-]{24,200}+"),
    _vendor("ya29.", r"ya29\.", r"[\w.-]{30,400}+"),
    _vendor("_", "gh[pousr]_", "[A-Za-z0-9]{30,255}+"),
    _vendor("github_pat_", "github_pat_", r"\w{30,255}+"),
    _vendor("k_", "[sr]k_(?:live|test)_", "[A-Za-z0-9]{16,255}+"),
    _vendor("whsec_", "whsec_", "[A-Za-z0-9]{24,255}+"),
    _vendor("glpat-", "glpat-", r"[\w-]{20,255}+"),
    _vendor("xox", "xox[abeprs]-", "[A-Za-z0-9-]{20,255}+", _is_mixed),
    _vendor("xapp-", "xapp-", "[A-Za-z0-9-]{20,255}+", _is_mixed),
    _vendor("hooks.slack", r"hooks\.slack\.com/services/", r"T\w{1,20}/B\w{1,20}/\w{20,60}+"),
    _vendor("sk-", "sk-", r"[\w-]{20,255}+", _is_issued),
    _vendor("ltai", "LTAI", "[A-Za-z0-9]{12,30}+"),
    _vendor("akid", "AKID", "[A-Za-z0-9]{28,40}+"),
    _vendor("accountkey=", "AccountKey=", "[A-Za-z0-9+/]{40,100}+"),
    _vendor("accesskey=", "SharedAccessKey=", "[A-Za-z0-9+/]{40,100}+"),
    _Rule("cloud_key", "sig=", r"sv=20\S{1,300}?&sig=(?P<value>[A-Za-z0-9+/]{40,100})", _is_key),
    _Rule("cloud_key", "q~", r"\dQ~(?P<value>[\w~.-]{31,34})", _is_mixed),
    *(_Rule("jwt", opening, _JWT, _is_jwt_header) for opening in ("eyj", "eya", "ewo")),
    _Rule("basic_credential", "basic", r"(?i:basic) (?P<value>[A-Za-z0-9+/]{8,400})", _is_login),
    _Rule("basic_credential", "://", _URL, is_password),
    _Rule("basic_credential", "curl", _CURL, is_password),
    _Rule("bearer_credential", "circle_", _HUB_TOKEN, _is_hub_token),
    _Rule("bearer_credential", "bearer", r"(?i:bearer)[ \t]{1,20}" + _TOKEN % 20, _is_mixed),
    _Rule("bearer_credential", "authorization", "(?i:authorization)" + _HEADER % "[:=]", _is_mixed),
    _Rule("bearer_credential", "api-key", "(?i:api-key)" + _HEADER % ":", _is_mixed),
    _Rule("password_assignment", ":", _PGPASS, is_password),
    _command("mysql", r"mysql[^\r\n]{0,200}? -p"),
    _command("sshpass", "sshpass -p ?"),
    _command("redis-cli", r"redis-cli[^\r\n]{0,200}? -a "),
    _command(" login ", r" login [^\r\n]{0,200}?(?<= )-p "),
    _command("identified by", r"(?i:identified by) (?=['\"])"),
)
