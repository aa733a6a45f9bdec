"""Patterns that compile on first use, since most runs need few of them."""

import re
from functools import cache


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """`\\w`, `\\d` and `\\b` are ASCII, so a value may follow Chinese text without a space."""
    return re.compile(pattern, re.ASCII)
