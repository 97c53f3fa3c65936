"""Candidates of a fit: the protocol with values in place of its free parameters."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import product

from pydantic import ValidationError

from hearsim.base.errors import InputError, KeyPath, Mistakes, ParameterError
from hearsim.protocol.cells.cell import described
from hearsim.protocol.cells.names import uses
from hearsim.protocol.fit.section import Fit
from hearsim.protocol.protocol import Protocol, build
from hearsim.protocol.reading.errors import collecting, mistakes_in
from hearsim.protocol.reading.overrides import assign

Values = tuple[float, ...]
"""One value for each free parameter, in their order."""

_ODD_PLACE = 0.4142
"""A position in a range whose value is neither whole nor round, to try fractional values."""


class Candidates:
    """Builds the protocol for any values of a fit's free parameters.

    Creating one raises Mistakes unless the protocol accepts the bounds, and values between them.
    """

    def __init__(self, protocol: Protocol, fit: Fit) -> None:
        self.protocol, self._fit, self.free = protocol, fit, dict(fit.free)
        self._built: dict[tuple[tuple[str, float], ...], Protocol] = {}
        mistakes = Mistakes()
        for name in self.free:
            with collecting(mistakes, "fit", "free", name):
                self._check(name)
        mistakes.raise_any()
        for corner in product((0.0, 1.0), repeat=len(self.free)):
            self.at(self.values(corner))

    def values(self, place: Sequence[float]) -> Values:
        """The values at these positions, each from 0 to 1 within its parameter's range."""
        return tuple(free.value(at) for free, at in zip(self.free.values(), place, strict=True))

    def place(self, values: Values) -> list[float]:
        """The inverse of `values`."""
        return [free.place(value) for free, value in zip(self.free.values(), values, strict=True)]

    def overrides(self, values: Values) -> dict[str, float]:
        """The values by dotted key, as `set` takes them."""
        named = zip(self.free, values, strict=True)
        return {key: written(value) for name, value in named for key in self._fit.keys_of(name)}

    def at(self, values: Values) -> Protocol:
        """The protocol with these values."""
        named = dict(zip(self.free, values, strict=True))
        return self._with(named, ("fit", "free"), f"cannot be {described(named)} at once")

    def _with(self, named: dict[str, float], blamed: KeyPath, refusal: str) -> Protocol:
        base, known = self.protocol, tuple(named.items())
        if known not in self._built:
            # A fit does not use the analyses, and checking them takes time.
            unread = ("fit", "analyses", "presets")
            data = {key: part for key, part in base.document.data.items() if key not in unread}
            document = replace(base.document, data=deepcopy(data), origins={})
            try:
                for name, value in named.items():
                    for key in self._fit.keys_of(name):
                        assign(document, key, written(value), {(): "in the protocol"})
                built = build(document, base.preset, base.plugins, base.shared_inputs)
            except (InputError, ValidationError) as error:
                cause = str(mistakes_in(error)[0]).removeprefix("in the protocol: ")
                raise ParameterError(blamed, f"{refusal}: {cause}") from None
            self._built[known] = built
        return self._built[known]

    def _check(self, name: str) -> None:
        free, base = self.free[name], self.protocol
        read = {".".join(map(str, use.path)): use for use in uses(base.document.data)}
        for key in self._fit.keys_of(name):
            if key in read:
                raise ParameterError((), f"{key} is {read[key]}, so the protocol sets it already")
        for end, value in (("from", free.low), ("to", free.high)):
            built = self._with({name: value}, (end,), f"cannot be {value:g}")
            if [cell.row for cell in built.cells] != [cell.row for cell in base.cells]:
                if name.startswith("conditions."):
                    raise ParameterError(
                        (),
                        "would rename its cells; give the condition's value a label, as in "
                        "`loss: {mild: 0.3}`, and free conditions.loss.mild",
                    )
                raise ParameterError(
                    (),
                    "changes which cells there are; a free parameter must belong to a listener, "
                    "an observer or another part that the protocol has. To give several the same "
                    "value, list them under `sets`",
                )
            if _stimulus_seeds(built) != _stimulus_seeds(base):
                raise ParameterError(
                    (), "is a condition of the stimulus, so each value would get other noise"
                )
        try:
            self._check_between(name)
        except ParameterError:
            if free.step or not (free.low.is_integer() and free.high.is_integer()):
                raise
            self.free[name] = free.model_copy(update={"step": 1.0})
            self._check_between(name)

    def _check_between(self, name: str) -> None:
        value = self.free[name].value(_ODD_PLACE)
        self._with({name: value}, (), f"needs a `step` that leaves out values such as {value:g}")


def _stimulus_seeds(protocol: Protocol) -> list[str]:
    return [cell.design.stimulus_reads for cell in protocol.cells]


def written(value: float) -> float:
    """The value as a protocol would give it: a whole number becomes an int."""
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
