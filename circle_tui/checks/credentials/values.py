"""Whether a value can be a secret, or only stands for one."""

from circle_tui.checks.credentials.patterns import regex

LABEL_WORDS = "password|passwd|passphrase|pass|pwd|secret|token|key"

_PIECE = r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|[0-9]++"
_TEMPLATE = (
    r"\{\{|[$#%]\{|^[$%]\(|[$%]\([\w./ -]+(?:\)|$)|<%|\.\.\.|\*\*\*|x{5}|X{5}"
    r"|<[A-Za-z][A-Za-z_ -]+\d?>|\{[A-Za-z_.]*\d?[}!:]"
    r"|^<.*>$|^\[.*\]$|^\{.*\}$|^[<{\[(][A-Za-z_-]+$|^%\w+%$|^%[sr]\b|^__\w+__$"
    r"|^[A-Z_]{3,}(?:\d|\d{0,2}(?::[A-Z_]{3,}\d{0,2})+)$"  # FILE1 or USER:PASS in a usage line
)
_STAND_INS = frozenset(
    {"your", "yours", "example", "sample", "dummy", "fake", "placeholder", "redacted", "changeme"}
    | {"replace", "insert", "here", "todo", "xxxx", "hidden", "masked"}
)
_TOY_PIECE = (
    rf"(?:my|the|some|super|test|new|old)?(?:{LABEL_WORDS}|apikey)"
    r"|a|my|the|not|top|super|some|api|test|demo|dev|foo|bar|baz|foobar|value|sk|(.)\1\1+"
)
_COUNTING = "01234567890 abcdefghijklmnopqrstuvwxyz"
_REFERENCE = (
    r"\$(?:env:)?[A-Za-z_][\w.:/>-]*|\$\d+|[@:*&!][A-Za-z_.-]+"  # a variable
    r"|(?:~|\.\.?|[A-Za-z]:)?[/\\][\w./\\@+~-]*|[\w.-]+(?:/[\w.-]+)+/?"  # a path
    r"|[A-Za-z_][\w-]*(?:(?:\??\.|::|->)[A-Za-z_][\w-]*)+!?"  # a dotted name
    r"|[A-Za-z_]+(?:[-:|=,+][A-Za-z_]+){0,2}[?!:=]?|\d+-[a-z-]+"  # words
    r"|[A-Za-z_]+[)}]+|\([a-z_.]+"  # the end or the start of an expression
)
_CODE = r"[*&!(\[{-]*([A-Za-z_][\w.:]*)[(\[<{]"
_LOCATION = r"[a-z][a-z0-9+]*://|arn:|\$(?:[0-9][a-z]?|argon2\w*|apr1|y)\$|ENC[(\[]"
_HASH = (
    r"(?i)(?:[a-z0-9]+[:_-]|0x)?(?:[0-9a-f]{7,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"|sha\d+[:-].*"
)
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def is_placeholder(value: str) -> bool:
    """Template syntax, a word such as "your", or a short toy such as `abc123`."""
    if regex(_TEMPLATE).search(value) or (len(value) > 5 and len(set(value)) < 3):
        return True
    pieces = [piece.lower() for piece in regex(_PIECE).findall(value)]
    if not _STAND_INS.isdisjoint(pieces):
        return True
    return len(value) <= 20 and all(
        (len(piece) > 2 and piece in _COUNTING) or regex(_TOY_PIECE).fullmatch(piece)
        for piece in pieces
    )


def is_password(value: str) -> bool:
    """The widest test, for a value that is plainly labelled as a password."""
    if not 6 <= len(value) <= 200 or is_placeholder(value) or regex(_LOCATION).match(value):
        return False
    if " " in value:  # prose, unless a word is spelt with digits
        return regex(r"[A-Za-z][0-9]+[a-z]").search(value) is not None
    if _is_irregular(value) and (len(value) >= 16 or not value.isalpha()):
        return not _is_code(value) and not regex(r"\$[A-Z_0-9]+|[~.]*/.*\.\w+").fullmatch(value)
    names_itself = regex(rf"(?i)(?:\w+[_-])?(?:{LABEL_WORDS})(?:[_-][\w-]+|\d)").fullmatch(value)
    return not (names_itself or regex(_REFERENCE).fullmatch(value) or _is_code(value))


def is_token(value: str) -> bool:
    """Tokens and secrets are often referred to by name, so a name or a number is none."""
    if " " in value or not is_password(value) or not regex("[A-Za-z]").search(value):
        return False
    is_name = regex(r"[a-z0-9]+(?:[_:/.-][a-z0-9]+)+|[A-Z0-9]+(?:_[A-Z0-9]+)+").fullmatch(value)
    if is_name and not regex("[A-Za-z0-9]{12}").search(value):
        return False
    # A colour, a pattern or a type's name.
    is_source = regex(r"#[0-9A-Fa-f]{6}$|[\[(]|\w*[a-z0-9](?:Key|Token|Secret)").match(value)
    return is_generated(value) or (not is_source and regex("[0-9]").search(value) is not None)


def is_generated(value: str) -> bool:
    """The narrowest test, for a value that only its look gives away. A hash does not count."""
    return (
        len(value) >= 12
        and _is_irregular(value)
        and regex(r"(?=.*[a-z])[\w+/=!@#$%^&*~.-]+|[A-Z0-9]+").fullmatch(value) is not None
        and regex("[0-9][A-Za-z]+[0-9]|[A-Za-z0-9]{16}").search(value) is not None
        and not regex(_HASH).fullmatch(value)
        and is_password(value)
    )


def is_uuid(value: str) -> bool:
    return regex(_UUID).fullmatch(value) is not None


def _is_irregular(value: str) -> bool:
    """Random characters fall into short runs of one case or of digits; words into long ones."""
    pieces = regex(_PIECE).findall(value)
    joints = len(pieces) - len(regex("[A-Za-z0-9]+").findall(value))
    return joints >= 3 and sum(map(len, pieces)) < 3.2 * len(pieces)


def _is_code(value: str) -> bool:
    call = regex(_CODE).match(value)
    if call is None or any(map(_is_irregular, call[1].split("."))):
        return False
    plain_call = len(call[1]) > 3 and not regex("[!@#$%^&]").search(value)
    return plain_call or not _is_irregular(value)
