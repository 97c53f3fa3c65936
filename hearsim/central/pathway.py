"""The way from a sound to a response: hearing aid, ear and central stages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.errors import ParameterError, inside
from hearsim.base.hashing import code_key, digest, digest_bytes
from hearsim.base.seeds import Seed
from hearsim.central.stage import CentralStage
from hearsim.periphery.listener import HEALTHY, Listener
from hearsim.periphery.neurogram import Neurogram, Quantity
from hearsim.periphery.periphery import Cost, Periphery, Request
from hearsim.periphery.tail import Timing, aid_tail_ms
from hearsim.stimuli.sound import Sound

_FINEST_CACHED_BIN_MS = 0.1
_CHEAPEST_CACHED_S = 1e-3


@dataclass(frozen=True, eq=False)
class Pathway:
    """Takes a sound through a listener's hearing aid, an ear and any central stages."""

    periphery: Periphery
    listener: Listener = HEALTHY
    central: Sequence[CentralStage] = ()
    subject: int = 0
    """Picks the ear's fibres."""
    bin_ms: float = 1.0
    """The width of the bins in which the ear's response is counted."""
    channel_step: int = 1
    """The response has only channels 0, `channel_step`, 2 `channel_step` and so on."""
    has_tail: bool = True
    """Whether the response goes on after the sound, until aid, ear and stages have rung out."""
    variants: dict[str, "Pathway"] = field(default_factory=dict, init=False, repr=False)
    """The forms that observers have given this pathway, by the key of the observer."""

    def __post_init__(self) -> None:
        if not isinstance(self.central, Sequence) or isinstance(self.central, str):
            raise ParameterError("central", "needs a list of stages, as in central=[MyStage()]")
        for position, stage in enumerate(self.central):
            if isinstance(stage, type):
                reason = f"{stage.__name__} is a class; write {stage.__name__}() to make a stage"
                raise ParameterError(("central", position), reason)
            if not isinstance(stage, CentralStage):
                reason = f"expected a CentralStage, not a {type(stage).__name__}"
                raise ParameterError(("central", position), reason)

    def respond(self, sound: Sound, seed: Seed | int = 1) -> Neurogram:
        """The response to one sound. `seed` draws the noise of the ear and of the stages."""
        self.periphery.check_listener(self.listener)
        self.periphery.check_bin(self.bin_ms)
        self.quantity(sound.duration_ms, sound.rate_hz)
        timing = Timing.of_sound(sound.duration_ms)
        return PathwayGroup([self], sound.rate_hz).respond(sound, timing, Seed.of(seed))[0]

    def describe(self, duration_ms: float, rate_hz: float) -> Neurogram:
        """A blank response to such a sound, which shows the quantity and the axes.

        Raises a ParameterError if a stage cannot process what comes before it.
        """
        return _describe(self, duration_ms, rate_hz)

    def quantity(self, duration_ms: float, rate_hz: float) -> Quantity:
        """The quantity of `describe`, which is known at no cost if there are no stages."""
        if not self.central:
            return self.periphery.quantity
        return self.describe(duration_ms, rate_hz).quantity

    def tail_ms(self, rate_hz: float) -> float:
        """How long the response goes on after a sound."""
        if not self.has_tail:
            return 0.0
        ear_ms = self.periphery.response_tail_ms(self.bin_ms)
        stages_ms = sum(stage.response_tail_ms() for stage in self.central)
        return aid_tail_ms(self.listener, rate_hz) + ear_ms + stages_ms

    @property
    def request(self) -> Request:
        """What is asked of the ear. A central stage may need every channel."""
        return Request(self.listener.unaided, self.bin_ms, 1 if self.central else self.channel_step)

    @cached_property
    def content_key(self) -> str:
        parts = self.periphery, self.listener, list(self.central)
        form = self.bin_ms, self.channel_step, self.has_tail
        return digest(code_key(__name__), parts, self.subject, form)


def check_input(quantity: Quantity, accepted: Sequence[Quantity] | None, reader: str) -> None:
    """Raise a ParameterError on `kind` unless a stage or observer accepts this quantity."""
    if accepted is not None and quantity not in accepted:
        needed = " or ".join("firing rates" if each == "activity" else each for each in accepted)
        raise ParameterError(
            "kind",
            f"{reader} needs {needed}, but would get {quantity}; choose another periphery or "
            "central stage before it. The observers template and energy accept any response",
        )


@cached(LRUCache[Any, Neurogram](256), key=lambda pathway, *sound: (pathway.content_key, *sound))
def _describe(pathway: Pathway, duration_ms: float, rate_hz: float) -> Neurogram:
    timing = Timing.of_sound(duration_ms, pathway.tail_ms(rate_hz))
    blank = timing.marked(pathway.periphery.describe(timing.duration_ms, rate_hz, pathway.bin_ms))
    for position, stage in enumerate(pathway.central):
        with inside("central", position), np.errstate(all="ignore"):
            check_input(blank.quantity, stage.accepts, stage.kind)
            blank = _well_formed(stage.describe(blank), stage)
        blank = blank.changed(counts=np.broadcast_to(0.0, blank.counts.shape))
    step = pathway.channel_step
    return blank.changed(counts=blank.counts[:, ::step], cfs_hz=blank.cfs_hz[::step])


def _well_formed(response: Any, stage: CentralStage) -> Neurogram:
    if not isinstance(response, Neurogram):
        problem = f"a {type(response).__name__}; return `response.changed(counts=...)`"
    elif response.counts.ndim != 3:
        problem = f"{response.counts.ndim} axes; keep all three: layer x channel x bin"
    elif (layers := len(response.counts)) != len(response.layers.labels):
        problem = f"{layers} layers; name them with `layers=Axis(name, labels)`"
    elif (channels := response.counts.shape[1]) != len(response.cfs_hz):
        problem = f"{channels} channels; give `cfs_hz` a frequency for each"
    elif not -1 < (bins := response.counts.shape[2]) - response.whole_bins <= 1:
        problem = f"{bins} bins; set `bin_ms` or `duration_ms` to match"
    else:
        return response
    raise ParameterError((), f"the stage {stage.kind} returned {problem}")


class ResponseStore(Protocol):
    """Where a `PathwayGroup` can keep the responses of ears, by key."""

    def get(self, key: str) -> Neurogram | None: ...

    def put(self, key: str, response: Neurogram) -> None: ...


class _EarCall:
    """One call of an ear, for all the pathways that share its model, subject, aid and tail."""

    def __init__(self, first: Pathway, tail_ms: float) -> None:
        self.periphery, self.subject, self.wearer = first.periphery, first.subject, first.listener
        self.tail_ms, self.aid = tail_ms, (first.listener.aid_key, tail_ms)
        self.requests: dict[str, Request] = {}
        self._costs: dict[Timing, tuple[float, dict[str, int]]] = {}

    def add(self, pathway: Pathway) -> str:
        """Take on a pathway's request, and return the name under which it is answered."""
        request = pathway.request
        name = digest(self.periphery, self.subject, pathway.listener, self.tail_ms, *request[1:])
        self.requests[name] = request
        return name

    def timed(self, timing: Timing) -> Timing:
        return timing._replace(tail_ms=self.tail_ms)

    def cost(self, timing: Timing) -> tuple[float, dict[str, int]]:
        """The ear's CPU seconds, and the size of each response that is worth storing."""
        if timing not in self._costs:
            ear, duration_ms, sizes = self.periphery, self.timed(timing).duration_ms, {}
            cpu_s = ear.simulation_s(duration_ms, list(self.requests.values()))
            if cpu_s + self.wearer.aiding_s(duration_ms) >= _CHEAPEST_CACHED_S:
                for name, (listener, bin_ms, step) in self.requests.items():
                    size = ear.cost(duration_ms, [listener], bin_ms).bytes_per_response // step
                    if size and bin_ms >= _FINEST_CACHED_BIN_MS:
                        sizes[name] = size
            self._costs[timing] = cpu_s, sizes
        return self._costs[timing]

    def store_keys(self, sound: Sound, timing: Timing, seed: Seed) -> dict[str, str]:
        """Keys of the sound's samples, so a response is found however the sound was described."""
        if not (stored := self.cost(timing)[1]):
            return {}
        samples, noise = digest_bytes(sound.pascals.tobytes()), self.periphery.noise_seed(seed)
        shared = digest(code_key(__name__), samples, sound.rate_hz, timing, noise)
        return {name: digest(shared, name) for name in stored}

    def simulate(
        self, at_eardrum: Sound, timing: Timing, names: Sequence[str], seed: Seed
    ) -> dict[str, Neurogram]:
        ear, requests = self.periphery, [self.requests[name] for name in names]
        responses = ear.simulate(at_eardrum, requests, self.subject, ear.noise_seed(seed))
        marked = map(self.timed(timing).marked, responses)
        return {
            name: read_only(_finite(response, f"the periphery {ear.kind}"))
            for name, response in zip(names, marked, strict=True)
        }


class PathwayGroup:
    """Pathways that hear the same sounds. What they have in common is computed once.

    A sound passes each distinct aid once, and each ear once for all its listeners and bin widths.
    Each pathway gets exactly the response that it would get alone.
    """

    def __init__(self, pathways: Sequence[Pathway], rate_hz: float) -> None:
        calls: dict[tuple[Any, ...], _EarCall] = {}
        self._pathways, self._request_names = pathways, []
        for pathway in pathways:
            tail_ms, aid = pathway.tail_ms(rate_hz), pathway.listener.aid_key
            if (key := (pathway.periphery.content_key, pathway.subject, aid, tail_ms)) not in calls:
                calls[key] = _EarCall(pathway, tail_ms)
            self._request_names.append(calls[key].add(pathway))
        self._calls = list(calls.values())

    def respond(
        self, sound: Sound, timing: Timing, seed: Seed, store: ResponseStore | None = None
    ) -> list[Neurogram]:
        """A response for each pathway."""
        at_eardrum: dict[tuple[str, float], Sound] = {}
        of_ears: dict[str, Neurogram] = {}
        for call in self._calls:
            keys = call.store_keys(sound, timing, seed) if store else {}
            for name, key in keys.items():
                if store and (found := store.get(key)):
                    of_ears[name] = found
            if missing := [name for name in call.requests if name not in of_ears]:
                if call.aid not in at_eardrum:
                    at_eardrum[call.aid] = call.wearer.aided(call.timed(timing).extended(sound))
                of_ears |= call.simulate(at_eardrum[call.aid], timing, missing, seed)
            for name in missing:
                if store and name in keys:
                    store.put(keys[name], of_ears[name])
        processed: dict[tuple[Any, ...], Neurogram] = {}
        return [
            _through_stages(pathway, of_ears[name], seed, processed)
            for pathway, name in zip(self._pathways, self._request_names, strict=True)
        ]

    def store_keys(self, sound: Sound, timing: Timing, seed: Seed) -> list[str]:
        """The keys under which `respond` would look for this sound in a store."""
        return [k for call in self._calls for k in call.store_keys(sound, timing, seed).values()]

    def cost(self, timing: Timing, only_frozen: bool = False) -> Cost:
        """The CPU seconds of `respond`, and the bytes that it stores.

        With `only_frozen`, just the part that a store saves when the same sound comes again.
        """
        aids_s, cpu_s, size_bytes, counted = {}, 0.0, 0, set[str]()
        for call in self._calls:
            ear_s, sizes = call.cost(timing)
            noises = {call.periphery.noise_seed(Seed("cost", occasion)) for occasion in "12"}
            if not only_frozen or (sizes and len(noises) == 1):
                aids_s[call.aid] = call.wearer.aiding_s(timing.total_ms)
                cpu_s, size_bytes = cpu_s + ear_s, size_bytes + sum(sizes.values())
                counted.update(call.requests)
        stages_s = {
            (name, position, stage.content_key): stage.cpu_s_per_s * timing.total_ms / 1000
            for pathway, name in zip(self._pathways, self._request_names, strict=True)
            for position, stage in enumerate(pathway.central)
            if name in counted and not (only_frozen and stage.draws_noise)
        }
        return Cost(cpu_s + sum(aids_s.values()) + sum(stages_s.values()), size_bytes)


def _through_stages(
    pathway: Pathway,
    response: Neurogram,
    seed: Seed,
    processed: dict[tuple[Any, ...], Neurogram],
) -> Neurogram:
    """`processed` has what each stage has made of each response, for pathways to share."""
    for position, stage in enumerate(pathway.central):
        if (step := (response, stage.content_key)) not in processed:
            process = partial(_processed, stage, response, seed.child("central", position))
            processed[step] = process() if stage.draws_noise else response.derived(step[1], process)
        response = processed[step]
    if pathway.central and pathway.channel_step > 1:
        return read_only(response.thinned(pathway.channel_step))
    return response


def _processed(stage: CentralStage, response: Neurogram, seed: Seed) -> Neurogram:
    output = _well_formed(stage.process(response, seed), stage)
    return read_only(_finite(output, f"the stage {stage.kind}"))


def _finite(response: Neurogram, source: str) -> Neurogram:
    if response.counts.dtype.kind == "f" and not np.isfinite(response.counts).all():
        raise FloatingPointError(f"{source} gave NaN or infinity")
    return response


def read_only(response: Neurogram) -> Neurogram:
    """The response in a form that observers can safely share.

    It gets the order in memory that it would have from a cache, since the rounding of a sum can
    depend on that order.
    """
    counts = np.ascontiguousarray(response.counts)
    counts.flags.writeable = False
    return replace(response, counts=counts)
