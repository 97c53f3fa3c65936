"""What the headings in people's result files usually mean."""

import re
from collections.abc import Collection

from hearsim.base.tables.cells import ID_COLUMNS, folded

ROLES = {
    "listener": ID_COLUMNS,
    "threshold": (),
    "lower": ("lower", "threshold lower"),
    "upper": ("upper", "threshold upper"),
    "status": ("status",),
    "sd": ("sd", "std", "standard deviation", "threshold sd", "sd threshold"),
    "listeners": ("listeners", "n listeners", "n subjects"),
    "p_correct": ("p correct", "proportion correct", "accuracy"),
    "percent_correct": ("percent correct", "percentage correct", "correct %", "accuracy %"),
    "trials": ("trials", "n trials"),
    "correct": ("correct", "n correct", "is correct"),
    "target": ("target", "signal present", "correct answer"),
    "response": ("response", "answer"),
    "track": ("track", "staircase"),
}
RESERVED = {*ROLES, "file", "trial", "class", "rule", "observer", "subject", "rowid"}
SCORES = {"p_correct", "percent_correct", "correct", "response"}
SPREAD = ("lower", "upper", "sd")
NUMBERED = r"( (n|no|nr|num|number|index))?"
_BOOKKEEPING = re.compile(
    rf"(trial|block|run|session|repeat|repetition|rep){NUMBERED}|date|time|timestamp"
    r"|(rt|(reaction|response) time)( \w+)?|notes?|comments?|remarks?|index|sem?( \w+)?"
)
_MAY_BE_NAMED = ("trial", "block", "run", "session", "time")
_PERSONAL = re.compile(
    r"\b(age|alter|sex|gender|geschlecht|hand(ed|edness)?|dob|yob|birth\w*|born|(sur|fore)?name"
    r"|initials|e?mail|\d?f?pta\d?|musical|musician\w*|education|language|native|occupation"
    r"|ethnicity|race|iq|moca|mmse|bmi|tinnitus|years|yrs|experience"
    r"|smoker|hearing aids?|noise exposure)\b"
)
_NOT_PERSONAL = re.compile(
    r"\b(group|talker|speaker|voice|masker|target|stimulus|condition|file)\b"
)
_SPELLED = {
    **{"us": "microsecond|usec", "ms": "millisecond|msec", "s": "second"},
    **{"khz": "kilohertz", "hz": "hertz", "db": "decibel"},
}


def column_name(heading: str) -> str:
    """`Level (dB SPL)` gives `level_db_spl`."""
    name = "_".join(folded(heading.replace("%", " percent ")).replace("\u03bcs", "us").split())
    for unit, spelled in _SPELLED.items():
        name = re.sub(f"_({spelled})s?$", f"_{unit}", name)
    return re.sub(r"_db(spl|sl|hl)$", r"_db_\1", name)


def is_threshold(heading: str) -> bool:
    words = set(folded(heading).split())
    return bool(words & {"threshold", "thresholds"}) and not words & {"sd", "lower", "upper", "se"}


def is_bookkeeping(heading: str, texts: Collection[str]) -> bool:
    """Whether a column only numbers repetitions. Sessions 1 and 2 do, but `pre` and `post1` do
    not."""
    if folded(heading) in _MAY_BE_NAMED:
        names = {re.sub(r"[\W\d_]", "", t.casefold()) for t in set(texts) if t and ":" not in t}
        if len(names) > 1:
            return False
    return bool(_BOOKKEEPING.fullmatch(folded(heading)))


def is_personal(heading: str) -> bool:
    """Whether it names a trait of the listener. A group, or a talker's sex, is a condition."""
    words = folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))
    is_trait = _PERSONAL.search(words) and not _NOT_PERSONAL.search(words)
    return bool(is_trait) or folded(heading) in ID_COLUMNS
