"""The base class of central stages."""

import inspect
from abc import abstractmethod
from typing import ClassVar

from hearsim.base.component import Component
from hearsim.base.errors import InputError
from hearsim.base.seeds import Seed
from hearsim.periphery.neurogram import Neurogram, Quantity


class CentralStage(Component, family="central"):
    """A step of processing between the ear and the observers: a response in, a response out."""

    accepts: ClassVar[tuple[Quantity, ...] | None] = None
    """The quantities that the stage can process; None for all."""
    draws_noise: ClassVar[bool] = True
    """Set this to False if `process` never uses its seed. Its result for a repeated response is
    then computed only once. A subclass does not inherit this."""
    cpu_s_per_s: ClassVar[float] = 0.01
    """About how many CPU seconds a second of response takes, for `hearsim plan`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.draws_noise = vars(cls).get("draws_noise", True)
        if inspect.isfunction(tail := vars(cls).get("response_tail_ms")):
            try:
                inspect.signature(tail).bind("self")
            except TypeError:
                raise InputError(
                    f"the stage {cls.__name__} must define `response_tail_ms(self)`, with no other "
                    "argument; only an ear's method takes `bin_ms`"
                ) from None

    @abstractmethod
    def process(self, response: Neurogram, seed: Seed) -> Neurogram:
        """The stage's output, usually made with `response.changed(counts=...)`.

        Give `changed` all else that differs too: the `quantity`, `layers`, `cfs_hz` or `bin_ms`.
        Draw random numbers only from `seed.generator()`.
        """

    def response_tail_ms(self) -> float:
        """For how long the output goes on after the input has ended, as a slow filter's does.

        The pathway appends that much more silence, so that observers get the whole output.
        """
        return 0.0

    def describe(self, blank: Neurogram) -> Neurogram:
        """The form of the output for an input of this form, which holds only zeros.

        This is called when a protocol is loaded, so that a mistake shows before any simulation.
        A stage that is slow to start can override it to skip `process`.
        """
        return self.process(blank, Seed("describe"))
