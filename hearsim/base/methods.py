"""What a component needs in order to describe itself in a report's Methods.

A component defines `methods_text(self, context)`. It returns a noun phrase that can follow "The
stimulus was" or "The observer was", and may go on in full sentences, without the last full stop.
A base class whose parameters work alike in every subclass describes them in
`methods_additions(self, context)`, which returns further sentences.
"""

import inspect
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

from hearsim.base.component import Component, Parameters, split_unit

KEYED_SEPARATELY = True
"""Wording changes no result, so this module is in no code key."""

MOST_LISTED = 12
_UNITS = {
    **{"db_spl": "dB SPL", "db_sl": "dB SL", "db_hl": "dB HL", "db": "dB", "dba": "dBA"},
    **{"hz": "Hz", "khz": "kHz", "us": "µs", "sec": "s", "deg": "degrees"},
}
_CAPITALS = re.compile(r"\b(snr|ohc|ihc|moc|rms|cf|erb|sl)(?=s?\b)")


class Citation(NamedTuple):
    """A published work. `authors` is as in "Green, D. M.; Swets, J. A.", and `source` is the
    journal with its volume and pages, or else the publisher."""

    authors: str
    year: int | str
    title: str
    source: str

    @property
    def names(self) -> str:
        """The authors as the text names them: "Green and Swets", or "Bruce et al."."""
        surnames = [name.partition(",")[0] for name in self.authors.split("; ")]
        return " and ".join(surnames) if len(surnames) < 3 else f"{surnames[0]} et al."

    @property
    def entry(self) -> str:
        """The entry in the list of references."""
        *others, last = self.authors.split("; ")
        joint = ", " if last == "et al." else ", and "
        authors = ", ".join(others) + joint + last if others else last
        source = re.sub(r"(?<=\d)-(?=\d+$)", "\N{EN DASH}", self.source)
        return f"{authors} ({self.year}). {self.title}. {source}."


@dataclass(frozen=True)
class MethodsContext:
    """What a component may know of the experiment while it describes itself."""

    rate_hz: float
    """The sample rate at which sounds are made."""
    subjects: int = 1
    """The number of virtual subjects."""
    procedure: Any = None
    """The cell's procedure, for an observer, a track or a threshold rule."""
    periphery: Any = None
    """The cell's periphery, for an observer or a listener."""
    listener: Any = None
    """The wearer, for a hearing aid."""
    bin_ms: float = 1.0
    """The time bins in which the response is asked for, for a periphery."""
    states_level: bool = True
    """False for a sound whose written level is overruled, as by a signal-to-noise ratio."""
    references: set[str] = field(default_factory=set)
    """The entries of the works that have been cited."""

    def cite(self, *works: Citation) -> str:
        """Return a citation such as "(Levitt, 1971; Kaernbach, 1991)", and record the
        references."""
        self._record(*works)
        return "(" + "; ".join(f"{work.names}, {work.year}" for work in works) + ")"

    def cite_by_name(self, work: Citation) -> str:
        """Return a citation such as "Levitt (1971)", and record the reference."""
        self._record(work)
        return f"{work.names} ({work.year})"

    def _record(self, *works: object) -> None:
        for work in works:
            if not isinstance(work, Citation):
                raise TypeError(
                    f"a work is cited as hearsim.Citation(authors, year, title, source), not as "
                    f"{work!r}"
                )
            self.references.add(work.entry)

    @property
    def variable_unit(self) -> str:
        """The unit of the procedure's variable, which the Methods call x."""
        return quantity(self.procedure.variable or "")[1]

    def describe(self, component: Parameters) -> str:
        """Return a component's whole description. A component calls this for those that it
        holds."""
        # An inherited text is not used, since the subclass may do something else.
        if own := vars(type(component)).get("methods_text"):
            text = str(own(component, self)).strip().removesuffix(".")
        else:
            text = self._generic(component)
        additions = getattr(component, "methods_additions", None)
        return sentences(text, *(additions(self) if additions else ()))

    def _generic(self, component: Parameters) -> str:
        model = type(component)
        bases = (each for each in model.__mro__ if "methods_additions" in vars(each))
        covered = {name for each in bases for name in getattr(each, "model_fields", ())}
        settings, inner = component.settings(defaults=True), []
        for name, value in component:
            parts = value if isinstance(value, tuple) else (value,)
            if name not in covered and parts and all(isinstance(p, Component) for p in parts):
                covered.add(name)
                for index, part in enumerate(parts):
                    which = f"Item {index + 1} of its" if isinstance(value, tuple) else "Its"
                    inner.append(f"{which} {quoted(name)} was {self.describe(part)}")
        text = f"of the kind {quoted(settings.get('kind', model.__name__))}"
        if summary := " ".join(inspect.cleandoc(model.__doc__ or "").split("\n\n")[0].split()):
            text += f", described as {quoted(summary.removesuffix('.'))}"
        if rest := settings_text({k: v for k, v in settings.items() if k not in covered}):
            text += f", with the settings {rest}"
        return sentences(text, *inner)


def sentences(*texts: str) -> str:
    """Joins sentences that lack their full stops, and leaves out the empty ones."""
    return ". ".join(filter(None, texts))


def listed(items: Iterable[str], joint: str = "and") -> str:
    """Join items as in "a, b and c". Empty items are left out."""
    *others, last = list(filter(None, items)) or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


def counted(count: float, noun: str) -> str:
    """Format a count with its noun, as in "1 trial" and "2 trials"."""
    return f"{number(count)} {noun}{'s' * (count != 1)}"


def letter(index: int) -> str:
    """Names an item of a list: A for the first. Unlike a number, it is not merged across cells."""
    return chr(ord("A") + index % 26) * (1 + index // 26)


def quoted(name: object) -> str:
    """Put a name that the user chose in quotation marks."""
    return f"“{name}”"


def number(value: float) -> str:
    """Format a number to six significant digits, with commas from 10,000 on."""
    if math.isinf(value):
        return "-∞" if value < 0 else "∞"
    if abs(value) >= 1e6:
        return f"{value:,.0f}"
    return format(value + 0.0, ",.6g" if abs(value) >= 10_000 else ".6g")


def amount(value: float, unit: str) -> str:
    """Format a number with its unit, as in "60 dB SPL"."""
    return f"{number(value)} {unit}".strip()


def amounts(values: Sequence[float], unit: str = "") -> str:
    """Format numbers with their unit, as in "1, 2 and 4 ms". A long list is given by its ends."""
    if len(values) <= MOST_LISTED:
        return f"{listed(map(number, values))} {unit}".strip()
    ordered = sorted(values)
    text = f"{len(values)} values from {number(ordered[0])} to {amount(ordered[-1], unit)}"
    steps = {float(f"{high - low:.6g}") for low, high in pairwise(ordered)}
    return text + f", in steps of {amount(min(steps), step_unit(unit))}" * (len(steps) == 1)


def percent(fraction: float) -> str:
    """Format a fraction as a percentage: 0.5 gives "50 %"."""
    return amount(100 * fraction, "%")


def by_frequency(curve: float | Mapping[float, float], unit: str) -> str:
    """Format a curve as in "10 dB at 250 Hz and 20 dB at 1000 Hz", or a single value."""
    if not isinstance(curve, Mapping):
        return amount(curve, unit)
    return listed(f"{amount(value, unit)} at {amount(hz, 'Hz')}" for hz, value in curve.items())


def step_unit(unit: str) -> str:
    """The unit of a difference: that of two levels in dB SPL is in dB."""
    return "dB" if unit.startswith("dB") else unit


def quantity(name: str) -> tuple[str, str]:
    """`level_db_spl` gives `level` and `dB SPL`."""
    stem, unit = split_unit(name)
    if stem.endswith("_percent"):
        stem, unit = stem.removesuffix("_percent"), "%"
    words = _CAPITALS.sub(lambda found: found[0].upper(), stem.replace("_", " "))
    return words, _UNITS.get(unit, unit)


def setting_text(value: Any) -> str:
    """One value, as a protocol would give it."""
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "none"}[value]
    if isinstance(value, int | float):
        return "off" if value == -math.inf else number(value)
    if isinstance(value, Mapping):
        return f"({settings_text(value, skipped=())})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    path = PurePath(text := str(value))
    # A report is passed on to others, who have no use for the user's folders.
    return text if text == "off" else quoted(path.name if path.is_absolute() else text)


def settings_text(settings: Mapping[Any, Any], skipped: Sequence[str] = ("kind",)) -> str:
    """Format settings as in "taps = 3, window = “hann”". Those without a value are left out."""
    given = {k: v for k, v in settings.items() if k not in skipped and v not in (None, [], {})}
    return ", ".join(f"{name} = {setting_text(value)}" for name, value in given.items())
