"""Text as the full-text index takes it, and a person's query as an index query.

The index stems words. Chinese, Japanese and Korean have no spaces to split on, so a run of
them is indexed as its single characters and its overlapping pairs. Thai, Lao, Burmese and Khmer
have none either, but one of their letters says little: they are indexed as pairs and triples.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import filterfalse, pairwise
from operator import add
from typing import NamedTuple

TOKENIZER = "porter unicode61 remove_diacritics 2"
MAX_TERMS = 128

CJK = "\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
# Ranges this wide take milliseconds to compile, so `re` does it once a text needs them.
_CJK = f"[{CJK}]+"
THAI_LETTERS = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
THAI = re.compile(f"[{THAI_LETTERS}]+")  # with its neighbours
_UNSPACED = f"[{CJK}{THAI_LETTERS}]+"
SPACED_LETTER = rf"[^\W_{CJK}{THAI_LETTERS}]"
_WORD = re.compile(r"[^\W_]+")
_SPACED = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_ACCENTS = re.compile("[\u0300-\u036f]+")
_LONG_RUN = re.compile(r"[^\x00-\u02ff\w]{64,}")
_SIGN = re.compile(r"[+#](?<=[a-z].)")  # far quicker to look for than the whole word
_SIGNED_WORD = re.compile(r"\b([a-z]+)(\+\+|#)(?!\w)")
_SIGN_NAMES = {"++": "plusplus", "#": "sharp"}
_APOSTROPHE_ENDING = re.compile(r"(?<=\w)['’](?:s|t|d|m|re|ve|ll)\b")
_QUESTION_WORDS = re.compile(
    "为什么|什么|哪些|哪个|哪里|哪一|怎么样|怎么|怎样|如何|多少|多久|为何|请问|哪儿"
    "|(?<![任几])何[时处地种人]|[哪谁吗呢啥]"
)
_PARTICLES = re.compile("[我你们的了在做有些]")
_NAMING = re.compile(r"[\d_]|\w(?:[./]|::)\w|\w(?:\+\+|#)")
_STOP_WORDS = frozenset(
    """a about above after again all also am an and any are aren as at be because been before
    being below between both but by can could did didn do does doesn doing don down during each
    few for from further had has have having he her here hers him his how i if in into is isn it
    its just me might more most must my no nor not of off on once only or other our ours out over
    own same shall she should so some such than that the their theirs them then there these they
    this those through to too under until up us very was wasn we were what when where which while
    who whom whose why will with would you your yours""".split()  # noqa: SIM905
)


class Query(NamedTuple):
    """Any of these may match. `prefix` is the word still being typed, if there is one.

    The words in `titled` count only in a title. `pairs` are the words that stood side by side.
    """

    words: list[str]
    grams: list[str]
    phrases: list[str]
    prefix: str
    pairs: Sequence[tuple[str, str]] = ()
    titled: Sequence[str] = ()

    @property
    def expression(self) -> str:
        """FTS5 syntax. Terms hold only letters, digits and spaces, so quoting is enough."""
        terms = [f'"{term}"' for term in (*self.words, *self.grams, *self.phrases)[:MAX_TERMS]]
        # A pair says again what its characters say, so they count twice to its once.
        terms += [f'"{gram}"' for gram in self.grams if len(gram) == 1]
        terms += [f'title:"{word}"' for word in self.titled]
        return " OR ".join([*terms, f'"{self.prefix}"*'] if self.prefix else terms)


def fold(text: str) -> str:
    """Without case, accents or compatibility forms."""
    if text.isascii():
        return text.lower()
    if len(text) > 1000:  # sorting a run of combining marks takes quadratic time
        text = _LONG_RUN.sub(" ", text)
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", plain).casefold()


def indexable(text: str) -> str:
    folded = fold(text)
    if _SIGN.search(folded):
        folded = _SIGNED_WORD.sub(lambda word: f"{word[1]} {_spell_sign(word)}", folded)
    if folded.isascii():
        return folded
    folded = THAI.sub(lambda run: f" {' '.join(_slices(run[0], 2, 3))} ", folded)
    return re.sub(_CJK, lambda run: f" {' '.join(_grams(run[0]))} ", folded)


def words_of(text: str) -> set[str]:
    """What the index would hold of `text`, before stemming."""
    return set(_WORD.findall(indexable(text)))


def thai_pieces(text: str) -> list[str]:
    """What lies between its marks. A Hub still holds these for entries that 0.1.0 indexed."""
    return [word for word in _WORD.findall(fold(text)) if THAI.search(word)][:MAX_TERMS]


def written_words(indexed: str) -> set[str]:
    """The words of what `indexable` gave, in scripts that have spaces."""
    # Splitting at ASCII's signs is several times quicker than a pattern, and leaves it little.
    pieces = set(indexed.encode(errors="replace").translate(_SPACED).decode().split())
    if rest := set(filterfalse(str.isascii, pieces)):
        return pieces - rest | set(re.findall(f"{SPACED_LETTER}+", " ".join(rest)))
    return pieces


def is_stop_word(word: str) -> bool:
    return word in _STOP_WORDS


def says_anything(folded: str) -> bool:
    """Whether it has more than the words that any question has."""
    rest = _PARTICLES.sub(" ", _QUESTION_WORDS.sub(" ", _APOSTROPHE_ENDING.sub("", folded)))
    return not _STOP_WORDS.issuperset(_WORD.findall(rest))


def is_name(text: str) -> bool:
    """One word with digits or signs, such as `TASK-27` or `C++`. A similar one is no answer."""
    return len(text.split()) == 1 and bool(_NAMING.search(text)) and not _has_unspaced(text)


def is_keywords(text: str) -> bool:
    """One word, or up to three with a name among them: whoever types that wants it matched."""
    words = text.split()
    short = len(words) == 1 or (len(words) <= 3 and any(map(is_name, words)))
    return short and not _has_unspaced(text)


def parse_query(text: str, *, typing: bool = False) -> Query:
    folded = _APOSTROPHE_ENDING.sub("", _SIGNED_WORD.sub(_spell_sign, fold(text)))
    spaced = folded if folded.isascii() else re.sub(_UNSPACED, " ", folded)
    words = _WORD.findall(spaced)
    telling = [word for word in words if word not in _STOP_WORDS]
    grams = [] if folded.isascii() else _all_grams(_QUESTION_WORDS.sub(" ", folded))
    if not (telling or grams):
        telling, grams = words, _all_grams(folded)
    # `lib/io.py` and `max_retries` also count as a whole, above their scattered parts.
    phrases = [" ".join(parts) for piece in spaced.split() if (parts := _WORD.findall(piece))[1:]]
    prefix = words[-1] if typing and words and folded.endswith(words[-1]) else ""
    telling = _distinct(telling)
    return Query(telling, _distinct(grams), _distinct(phrases), prefix, list(pairwise(telling)))


def _has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(re.search(_UNSPACED, text))


def _spell_sign(word: re.Match[str]) -> str:
    """The index drops punctuation, which would make `C++` and `C#` plain `C`."""
    return word[1] + _SIGN_NAMES[word[2]]


def _grams(run: str) -> list[str]:
    return [*run, *map(add, run, run[1:])]


def _all_grams(text: str) -> list[str]:
    triples = [gram for run in THAI.findall(text) for gram in _slices(run, 3)]
    return [gram for run in re.findall(_CJK, text) for gram in _grams(run)] + triples


def _slices(run: str, *widths: int) -> list[str]:
    """Of its letters alone, since the index would cut a word at each vowel sign or tone mark."""
    letters = "".join(filter(str.isalpha, run))
    found = [letters[n : n + width] for width in widths for n in range(len(letters) - width + 1)]
    return found or letters.split()


def _distinct(terms: list[str]) -> list[str]:
    return list(dict.fromkeys(terms))[:MAX_TERMS]
