"""Components whose conditions have their values, and which may still wait for the variable's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from hearsim.base.component import Parameters
from hearsim.base.errors import KeyPath, Mistakes, ParameterError
from hearsim.central.pathway import Pathway, check_input
from hearsim.central.stage import CentralStage
from hearsim.observers.observer import ListeningObserver
from hearsim.periphery.listener import Listener
from hearsim.periphery.periphery import Periphery
from hearsim.protocol.cells.names import substitute, unescaped, uses
from hearsim.protocol.reading.errors import checking, collecting
from hearsim.stimuli.stimulus import Stimulus

Built = TypeVar("Built", bound=Parameters)
MOST_KEPT = 1000
"""The number of values of the variable for which built components are remembered."""


@dataclass(eq=False)
class ComponentTemplate(Generic[Built]):
    """A component as the protocol writes it, which can be built at any value of the variable."""

    model: type[Built]
    path: KeyPath
    """Where in the protocol it is written."""
    data: Any
    context: Mapping[str, Any]
    """For validation: the protocol's rate and folder, and its files as they were on loading."""
    _built: dict[float | None, Built] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self._uses = list(uses(self.data))

    def __reduce__(self) -> tuple[Any, ...]:
        return ComponentTemplate, (self.model, self.path, self.data, self.context)

    @property
    def variable_paths(self) -> list[KeyPath]:
        """The parameters that read the variable."""
        return [use.path for use in self._uses]

    def at(self, value: float | None) -> Built:
        """The component at one value of the variable. Raises Mistakes."""
        value = value if self._uses else None
        if value not in self._built:
            if len(self._built) >= MOST_KEPT:
                self._built.clear()
            data = unescaped(substitute(self.data, {use.name: value for use in self._uses}))
            with checking(*self.path):
                built = self.model.model_validate(data, context=self.context)
                if isinstance(built, Stimulus):
                    built.check(self.context["rate_hz"])
            self._built[value] = built
        return self._built[value]

    def resolved(self, value: float | None) -> dict[str, Any]:
        """Every parameter, defaults included, with `$name` where the variable goes."""
        settings = self.at(value).settings(defaults=True)
        for use in self._uses:
            parent: Any = settings
            try:
                for key in use.path[:-1]:
                    parent = parent[key]
                parent[use.path[-1]] = str(use)
            except (LookupError, TypeError):  # The component keeps this parameter in another form.
                return dict(self.data)
        return settings


@dataclass(eq=False)
class PathwayTemplate:
    """The templates of one listener's ear, hearing profile and central stages."""

    periphery: ComponentTemplate[Periphery] | None
    listener: ComponentTemplate[Listener]
    central: Sequence[ComponentTemplate[CentralStage]]
    listener_name: str
    """Used only to find the listener in a file of thresholds."""

    def __post_init__(self) -> None:
        self.reads_variable = any(each.variable_paths for each in self.parts.values())
        self._built: dict[float | None, Pathway | None] = {}
        self._accepted: set[tuple[str, str, float]] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return PathwayTemplate, (self.periphery, self.listener, self.central, self.listener_name)

    @property
    def parts(self) -> dict[str, ComponentTemplate[Any]]:
        stages = {f"central {position}": each for position, each in enumerate(self.central)}
        ear = {"periphery": self.periphery} if self.periphery else {}
        return {**ear, "listener": self.listener, **stages}

    def at(self, value: float | None) -> Pathway | None:
        """The pathway at one value of the variable; None without an ear. Raises Mistakes."""
        value = value if self.reads_variable else None
        if value not in self._built:
            mistakes = Mistakes()
            for template in self.parts.values():
                with collecting(mistakes):
                    template.at(value)
            mistakes.raise_any()
            pathway = None
            if self.periphery:
                stages = tuple(each.at(value) for each in self.central)
                pathway = Pathway(self.periphery.at(value), self.listener.at(value), stages)
                with checking(*self.listener.path):
                    pathway.periphery.check_listener(pathway.listener)
            self._built[value] = pathway
        return self._built[value]

    def check_observer(
        self, pathway: Pathway, observer: ListeningObserver, path: KeyPath, duration_ms: float
    ) -> None:
        """Raise Mistakes unless the observer at `path` can judge such an interval."""
        if (key := (pathway.content_key, observer.content_key, duration_ms)) in self._accepted:
            return
        mistakes, quantity = Mistakes(), pathway.periphery.quantity
        with collecting(mistakes, *path):
            observer.check(pathway.periphery, duration_ms)
        if pathway.central:
            mistakes.raise_any()
            try:
                binned = replace(pathway, bin_ms=observer.bin_ms)
                quantity = binned.quantity(duration_ms, self.listener.context["rate_hz"])
            except ParameterError as error:
                _, position, *inner = error.path
                place = (*self.central[int(position)].path, *inner)
                raise Mistakes([ParameterError(place, error.reason)]) from None
        with collecting(mistakes, *path):
            check_input(quantity, observer.accepts, observer.kind)
        mistakes.raise_any()
        self._accepted.add(key)

    def resolved(self, value: float | None) -> dict[str, Any]:
        """Every parameter of the ear, the profile and any stages."""
        ear = {"periphery": self.periphery.resolved(value)} if self.periphery else {}
        central = (
            {"central": [each.resolved(value) for each in self.central]} if self.central else {}
        )
        return {**ear, "listener": self.listener.resolved(value), **central}
