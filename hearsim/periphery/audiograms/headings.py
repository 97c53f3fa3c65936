"""What the headings and labels of an audiogram say: frequency, ear and kind of test."""

import re
import unicodedata
from typing import NamedTuple

EARS = {
    **dict.fromkeys(["l", "le", "lt", "left", "li", "links", "as"], "left"),
    **dict.fromkeys(["r", "re", "rt", "right", "rechts", "ad"], "right"),
}
UNITS = {"hz", "khz", "k", "db", "hl", "spl", "sl", "dbhl", "dbspl", "dbsl", "in"}
LEVEL = {"threshold", "thresholds", "thresh", "thr", "level", "loss", "htl", "hearing", "value"}
AIR = {"ac", "air", "ll", "luft", "luftleitung", "aerienne", "aerien", "aerea", "aereo", "ca", "va"}
OTHER_TESTS = {
    "bone conduction": {
        *("bc", "bone", "kl", "knochen", "knochenleitung", "osseous", "osseuse", "osseux"),
        *("osea", "oseo", "ossea", "co", "vo", "mastoid", "forehead", "vibrator", "oscillator"),
    },
    "aided hearing": {"aided", "aid", "aids", "ha", "implant", "aufblahkurve"},
    "loudness": {"ucl", "ull", "ldl", "mcl", "uncomfortable", "comfortable", "discomfort"},
}
"""The words for thresholds that are no unaided air conduction, in several languages."""
NOT_AIR = {"masking", "masker"}.union(*OTHER_TESTS.values())
_FREQUENCY = {"frequency", "frequencies", "freq", "f", "cf"}
_MASKED = {"masked", "msk", "vertaubt"}
BESIDE = AIR | _MASKED | {"ear", "conduction", "aud", "audio", "audiogram", "pure", "tone"}
BESIDE |= {"x", "at", "unmasked", "unaided", "insert", "inserts", "via"}
_KNOWN = UNITS | LEVEL | _FREQUENCY | BESIDE
_SPREADS = {"sd", "se", "sem", "std", "ci"}
_WORD = re.compile(r"\d*[.,]?\d+|[^\W\d_]+")
# Words that people run together, as in RightAC or RBC.
_JOINED = (
    "left|right|lt|rt|le|re|l|r|ear|air|ac|bone|bc|conduction|unaided|aided|unmasked|masked|ucl"
    "|thresholds?|thresh|thr|htl|khz|hz|db|hl"
)
_PHRASES = {
    "(no|not|non|un|without)[ _-]+mask(ed|ing)": "unmasked",
    "(no|not|non|un|without)[ _-]+(hearing )?aid(ed|s)?": "unaided",
    "with masking": "masked",
    "with (hearing )?aids?": "aided",
    "m([ab]c)": r"masked \1",
    "u([ab]c)": r"unmasked \1",
}
# AUXU is the test and AUXR the retest with insert earphones; 1K2 repeats 1K1 as a check.
NHANES = re.compile(r"aux([ur])(500|5c|1k(?=1)|[2-8]k)1?([lr])", re.IGNORECASE)


def words_of(text: str) -> list[str]:
    """Split a heading into its words and numbers, in lower case and without accents."""
    if code := NHANES.fullmatch(text):
        test, frequency, ear = map(str.lower, code.groups())
        text = f"{ear} {frequency.replace('5c', '500')}" + " masked" * (test == "r")
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    plain = re.sub(r"db re\b", "db", plain)  # not the right ear
    plain = re.sub(r"(?<!\d)(\d\d?)(?:k(\d+)|_(\d+) ?k)", r"\1.\2\3k", plain)  # 1k5, 1_5k
    plain = re.sub(r"(?<=\d)k(?!hz)", "k ", plain)  # 2kL
    plain = re.sub(r"\bb[- ]?[78][12]\b", "bone", plain)  # the B71, B72 and B81 vibrators
    plain = re.sub(r"\b([ab])[./]c\b", r"\1c", plain)
    plain = re.sub(r"(?<![a-z])([ab]c)([mu])(?![a-z])", r"\2\1", plain)  # BCM is MBC
    for pattern, meaning in _PHRASES.items():
        plain = re.sub(rf"(?<![a-z])(?:{pattern})(?![a-z])", meaning, plain)
    return [word for token in _WORD.findall(plain) for word in _parted(token)]


def _parted(token: str) -> list[str]:
    """Split words that were run together, such as `rightac` into `right` and `ac`."""
    if token not in _KNOWN and token not in NOT_AIR and token not in EARS:
        for count in range(2, 5):
            if found := re.fullmatch(f"({_JOINED})" * count, token):
                return list(found.groups())
    return [token]


class Heading(NamedTuple):
    """A heading or label, as its ear, its number and its other words."""

    words: set[str]
    ear: str | None
    number: str | None

    @classmethod
    def of(cls, text: str) -> "Heading":
        tokens = words_of(text)
        numbers = [token for token in tokens if token[-1].isdigit()]
        ears = {EARS[token] for token in tokens if token in EARS}
        words = {token for token in tokens if token not in EARS and token not in numbers}
        if len(numbers) > 1 or len(ears) > 1:
            return cls({text}, None, None)
        return cls(words, min(ears, default=None), min(numbers, default=None))

    @property
    def is_masked(self) -> bool:
        return bool(self.words & _MASKED)

    @property
    def is_one_frequency(self) -> bool:
        return self.number is not None and self.words <= _KNOWN

    @property
    def lists_frequencies(self) -> bool:
        named = self.words & (_FREQUENCY | {"hz", "khz"})
        return bool(named) and self.number is None and not self.words & LEVEL

    @property
    def lists_levels(self) -> bool:
        named = self.ear or self.words & (LEVEL | UNITS | AIR)
        return bool(named) and self.number is None and self.words <= UNITS | LEVEL | BESIDE

    @property
    def is_something_else(self) -> bool:
        return bool(self.words & (NOT_AIR | _SPREADS))

    @property
    def may_mark_an_ear(self) -> bool:
        """Whether the heading may name an ear in a way that is not recognised, as in O500 or
        G500."""
        unknown = self.words - _KNOWN
        short = len(unknown) == 1 and len(min(unknown)) <= 2
        return short and self.is_audiometric and not (self.ear or self.is_something_else)

    @property
    def is_audiometric(self) -> bool:
        return re.sub(r"[.,](?=000$)|[.,]0$", "", self.number or "") in ("500", "1000", "4000")


def is_heading(text: str) -> bool:
    """Whether a cell marks the header. A number alone must be too large for a level."""
    heading = Heading.of(text)
    if heading.is_one_frequency:
        return bool(heading.words & {"k", "khz"}) or text == "0.5" or heading.is_audiometric
    return heading.lists_frequencies and heading.words <= _FREQUENCY | UNITS
