"""Values that a label gives away: in assignments, YAML, XML, tables and command lines."""

from collections.abc import Callable, Iterator

from circle_tui.checks.credentials.patterns import regex
from circle_tui.checks.credentials.values import is_generated, is_password, is_token, is_uuid

Test = Callable[[str], bool]

_CUES = ("pass", "pwd", "secret", "token", "key", "密码", "密碼", "口令", "密钥", "秘钥", "令牌")
_LABEL_END = (
    r"(?:word|wd|phrase)?+"
    r"(?:[_.-](?:prod|production|staging|dev|test|live|base|value)|_?\d{1,2})?+(?![a-z_])"
)
_PASSWORD_LABEL = r"pass(?:word|wd|phrase)|pwd|[_-]pass|密码|密碼|口令"
_TOKEN_LABEL = (
    r"secret|token|密钥|秘钥|令牌|(?<![a-z])pass"
    r"|(?:api|access|secret|private|auth|app|account|master|signing|encryption|license)[ _.-]?key"
)
_OPEN_KEY = r"(?:public|pub|publishable|cache|idempotency|host|site|gpg|object|s3)[ _.-]?key"

VALUE = (
    r"""(?:[bru]?(?P<quote>["'`])|[“‘「])?+"""
    r"""(?P<value>(?(quote)(?:(?!(?P=quote))[ -~]){1,200}+|[!#-&(-_a-~]{1,200}+))"""
)
_CLOSE = r"""["'`*\]]{0,4}+(?: ?\([^()\r\n]{1,30}\))?+[ \t]{0,80}+"""
_TYPE = r"(?:(?::[ ]?[&a-z][\w\[\]| ]{1,30}?|string)[ ]?(?==))?"
_SIGN = r"(?::=|=>|\?=|={1,3}|:|(?:设置|改)?[是为]:?)(?:\*\*(?=[ \t]))?+[ \t]{0,80}+"
_PAIRED = r"""["']?,?\s{1,80}+["']?value["']?[ ]?[:=][ ]?"""
_BELOW = r":[ ]?(?:[|>][+-]?)?[\r\n]{1,2}[ \t]{1,80}+(?=[!-~]{1,200}+(?<!:)(?:[\r\n]|\Z))"
_ELEMENT = r"(?: [^<>\r\n]{1,80})?>\s{0,80}+(?:<!\[cdata\[)?(?=[^<>]{1,220}+(?:</|>))"
# What may stand between a label and its value. After `loose` the value may be just the next word.
_LINK = (
    rf"(?:{_PAIRED}|{_BELOW}|{_CLOSE}{_TYPE}{_SIGN}(?:\[(?=\")|\*\*)?+|{_ELEMENT}"
    rf"""|(?P<loose>["'],[ ]?(?=["'])|{_CLOSE}(?<![a-z0-9])(?:is:? )?+(?!-)))"""
)
_VALUE_END = r"[&;,][\w.-]{1,40}=|[;,](?:\s|$)|</|\]\]>|<br|\\[nr]"
_ROW_END = r"\|[^\r\n]*+"  # a search for a literal start is far faster than for a line's
_RULE = r"[ \t|:]*+-[ \t|:-]*+"


def labelled(text: str, lower: str) -> Iterator[int]:
    """Where a labelled secret starts in `text`. `lower` is the same text in lower case."""
    cues = [cue for cue in _CUES if cue in lower]
    for cue in cues:
        for label in regex(cue + _LABEL_END).finditer(lower):
            link = regex(_LINK).match(lower, label.end())
            found = link and regex(VALUE).match(text, link.end())
            if not link or not found or len(found["value"]) < 6:
                continue
            name = text[max(label.start() - 30, 0) : label.end()]
            value = found["value"] if found["quote"] else trimmed(found["value"])
            test = _test_for(name, cue)
            if link["loose"] is not None and not _is_argument(name, cue, bool(found["quote"])):
                test = _stricter(test)
            if test(value):
                yield found.start("value")
    if cues and "|" in text:
        yield from _in_tables(text)


def trimmed(value: str) -> str:
    """An unquoted value, without the syntax that follows it."""
    return regex(_VALUE_END).split(value)[0].removesuffix("**").rstrip(".,:;)\\") or value


def _test_for(name: str, cue: str) -> Test:
    """How much a value must look like a secret, given the words that end `name`."""

    def ends_with(pattern: str) -> bool:
        return regex(f"(?:{pattern}){_LABEL_END}$").search(name.lower()) is not None

    if ends_with(_PASSWORD_LABEL):
        return is_password
    if ends_with(_OPEN_KEY):
        return lambda value: False
    if ends_with(r"(?<![\w-])token"):
        return lambda value: is_token(value) and not is_uuid(value)
    if ends_with(_TOKEN_LABEL):
        return lambda value: is_token(value) or is_uuid(value)
    if cue == "key" and name.endswith("_KEY"):  # in the environment, a hash-like value is a key
        return lambda value: is_generated(value) or (len(value) >= 32 and is_token(value))
    return is_generated


def _is_argument(name: str, cue: str, quoted: bool) -> bool:
    """Whether a value follows this label without a sign: `--password x`, `PASSWORD 'x'`, 密码 x."""
    option = regex(r"""(?:^|[\s"'])--?[\w-]+$|\b(?:ENV|setenv|login \S+) \w+$""").search(name)
    return bool(option) or not cue.isascii() or (quoted and name[-4:].isupper())


def _stricter(test: Test) -> Test:
    """In running text, a password must mix digits and letters, and anything else look random."""
    if test is is_password:
        mixed = (
            r"(?=.*[a-z])(?=.*[A-Z])(?=.*[0-9])(?:[^ ]*[!#$%&*@^][^ ]*|.*[0-9][a-zA-Z].*[0-9].*)"
        )
        return lambda value: (
            is_generated(value)
            or bool(regex(mixed).fullmatch(value) and " " not in value and test(value))
        )
    return lambda value: is_generated(value) and test(value)


def _in_tables(text: str) -> Iterator[int]:
    """A cell is labelled by the cell to its left, and by the head of its column."""
    above: list[Test | None] = []
    columns: list[Test | None] = []
    end = 0
    for rest in regex(_ROW_END).finditer(text):
        start = max(text.rfind("\n", end, rest.start()), text.rfind("\r", end, rest.start())) + 1
        if start - end > 2:
            above, columns = [], []
        end = rest.end()
        row = text[start:end]
        if regex(_RULE).fullmatch(row):
            columns = above
            continue
        if not columns and not row.lstrip().startswith("|") and " | " not in row:
            continue
        cells = [cell.strip(" \t*`\"'") for cell in row.strip(" \t|").split("|")]
        above = list(map(_test_for_cell, cells))
        for tests in (columns, [None, *above]):
            for test, cell in zip(tests, cells, strict=False):
                if test and " " not in cell and cell.isascii() and test(cell):
                    yield start


def _test_for_cell(cell: str) -> Test | None:
    label = len(cell) <= 40 and regex(f"({'|'.join(_CUES)}){_LABEL_END}$").search(cell.lower())
    return _test_for(cell, label[1]) if label else None
