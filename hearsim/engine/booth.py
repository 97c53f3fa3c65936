"""Playing sounds to ears, so that what is the same is computed once."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.hashing import digest, digest_bytes
from hearsim.base.seeds import Seed
from hearsim.engine.cache import Cache
from hearsim.engine.example_file import packed, unpacked
from hearsim.engine.setup import Setup
from hearsim.observers.observer import ListeningObserver
from hearsim.periphery.listener import Listener
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Cost, Periphery
from hearsim.periphery.tail import Timing
from hearsim.stimuli.sound import Sound
from hearsim.stimuli.stimulus import Stimulus

_RECENT_BYTES = 64_000_000
_FINEST_CACHED_BIN_MS = 0.1
_CHEAPEST_CACHED_S = 1e-3
_RENDER_S_PER_SAMPLE = 4e-8


class Heard(NamedTuple):
    """One interval, as one setup met it."""

    sound: Sound
    """Before any aid."""
    notes: dict[str, float]
    response: Neurogram


class _Pass(NamedTuple):
    """One sound through one aid and ear, for all the listeners who have them."""

    periphery: Periphery
    fibres: int
    bin_ms: float
    channel_step: int
    timing: Timing
    listeners: dict[str, Listener]
    takers: list[int]
    """Indices of the setups that share the pass."""

    @property
    def wearer(self) -> Listener:
        """Any of the listeners, since a sound comes through all their aids alike."""
        return next(iter(self.listeners.values()))

    def cost(self, duration_ms: float) -> Cost:
        """The time is without the aid's, since passes share that."""
        duration_ms = max(duration_ms, self.timing.duration_ms)
        ear, listeners = self.periphery, [each.unaided for each in self.listeners.values()]
        cost = ear.shortcuts.cost_thinned(
            ear, self.channel_step, duration_ms, listeners, self.bin_ms
        )
        saved_s = cost.cpu_s + self.wearer.aiding_s(duration_ms)
        if self.bin_ms < _FINEST_CACHED_BIN_MS or saved_s < _CHEAPEST_CACHED_S:
            return Cost(cost.cpu_s, 0)
        return cost

    def source(self, passes: Sequence["_Pass"]) -> int | None:
        """The place of a pass whose finer bins add up to these, so that the ear runs once."""
        for place, other in enumerate(passes):
            if (
                other.bin_ms < self.bin_ms
                and (other.fibres, other.channel_step) == (self.fibres, self.channel_step)
                and other.timing == self.timing
                and other.periphery.content_key == self.periphery.content_key
                and other.listeners.keys() >= self.listeners.keys()
                and self.periphery.shortcuts.sums_bins(self.periphery, other.bin_ms, self.bin_ms)
            ):
                return place
        return None

    def keys(self, sound: Sound, seed: Seed) -> dict[str, str]:
        """By the sound's samples, so a response is found again however the sound was described."""
        samples = digest_bytes(sound.pascals.tobytes())
        noise = self.periphery.noise_seed(seed)
        ear = self.periphery, self.fibres, self.bin_ms, self.channel_step, self.timing
        shared = digest(samples, sound.rate_hz, ear, noise)
        return {listener: digest(shared, listener) for listener in self.listeners}

    def respond(
        self, sound: Sound, listeners: Sequence[str], seed: Seed, aided: dict[str, Sound]
    ) -> list[Neurogram]:
        """`aided` keeps what each aid has made of this sound, for other passes."""
        if (aid := f"{self.wearer.aid_key} {self.timing.duration_ms}") not in aided:
            aided[aid] = self.wearer.aided(self.timing.extended(sound))
        sound = aided[aid]
        periphery, profiles = self.periphery, [self.listeners[each].unaided for each in listeners]
        noise, step = periphery.noise_seed(seed), self.channel_step
        fresh = periphery.shortcuts.respond_thinned(
            periphery, step, sound, profiles, self.fibres, noise, self.bin_ms
        )
        for response in fresh:
            if response.counts.dtype.kind == "f" and not np.isfinite(response.counts).all():
                raise FloatingPointError(f"the periphery {periphery.kind} gave NaN or infinity")
        return list(map(self.timing.marked, fresh))


def _passes(setups: Sequence[Setup], signal: bool) -> Iterator[tuple[Setup, list[_Pass]]]:
    """For each distinct stimulus, a setup that has it and the passes that it goes through,
    the finest bins first."""
    by_stimulus: dict[str, dict[tuple[Any, ...], _Pass]] = defaultdict(dict)
    for index, setup in enumerate(setups):
        _, _, periphery, listener, observer = setup.parts
        if periphery and isinstance(observer, ListeningObserver):
            way = setup.fibres, observer.bin_ms, observer.channel_step, setup.timing
            ear_pass = by_stimulus[setup.parts.stimulus(signal).content_key].setdefault(
                (periphery.content_key, listener.aid_key, *way), _Pass(periphery, *way, {}, [])
            )
            ear_pass.listeners[listener.content_key] = listener
            ear_pass.takers.append(index)
    for passes in by_stimulus.values():
        listed = list(passes.values())
        yield setups[listed[0].takers[0]], sorted(listed, key=lambda each: each.bin_ms)


def _aiding_s(passes: Sequence[_Pass], duration_ms: float) -> float:
    return sum({each.wearer.aid_key: each.wearer.aiding_s(duration_ms) for each in passes}.values())


def interval_cost(setups: Sequence[Setup]) -> tuple[float, int]:
    """CPU seconds and cached bytes for playing one interval to all the setups."""
    cpu_s, size_bytes = 0.0, 0
    for setup, passes in _passes(setups, signal=True):
        duration_ms = setup.parts.target.total_ms
        cpu_s += _RENDER_S_PER_SAMPLE * duration_ms * setup.rate_hz / 1000
        cpu_s += _aiding_s(passes, duration_ms)
        for ear_pass in passes:
            cost = ear_pass.cost(duration_ms)
            cpu_s += cost.cpu_s * (ear_pass.source(passes) is None)
            size_bytes += cost.bytes_per_response * len(ear_pass.listeners)
    return cpu_s, size_bytes


def repeated_cost(setups: Sequence[Setup]) -> tuple[float, int]:
    """The part of `interval_cost` that is paid only once: a steady sound in a frozen ear."""
    cpu_s, size_bytes = 0.0, 0
    for setup, passes in _passes(setups, signal=True):
        target, occasions = setup.parts.target, [setup.trial_seed("cost", n) for n in range(2)]
        repeated = []
        for ear_pass in passes:
            if len(set(map(ear_pass.periphery.noise_seed, occasions))) == 1 and not setup.anchors:
                cost = ear_pass.cost(target.total_ms)
                if cost.bytes_per_response and _is_steady(target, setup.rate_hz):
                    cpu_s += cost.cpu_s * (ear_pass.source(passes) is None)
                    size_bytes += cost.bytes_per_response * len(ear_pass.listeners)
                    repeated.append(ear_pass)
        cpu_s += _aiding_s(repeated, target.total_ms)
    return cpu_s, size_bytes


@cached(LRUCache[Any, bool](10_000), key=lambda stimulus, rate_hz: (stimulus.content_key, rate_hz))
def _is_steady(stimulus: Stimulus, rate_hz: float) -> bool:
    """Whether it is the same on every occasion, going by two."""
    try:
        first, second = (stimulus.render(rate_hz, Seed("cost", str(n))).pascals for n in range(2))
    except Exception:  # its trials will meet the same error, and they can name their cell
        return False
    return np.array_equal(first, second)


def response_shape(setup: Setup) -> tuple[int, int, int]:
    """About how many fibre types, channels and bins the observer gets, without simulating."""
    ((_, (ear_pass,)),) = _passes([setup], signal=True)
    periphery, duration_ms = ear_pass.periphery, setup.timing.duration_ms
    types = max(1, periphery.fibre_types)
    bins = math.ceil(duration_ms / ear_pass.bin_ms)
    values = ear_pass.cost(duration_ms).bytes_per_response // 4
    return types, max(1, round(values / types / bins)), bins


def hear_once(setup: Setup, signal: bool, sound_seed: Seed, ear_seed: Seed) -> Neurogram:
    """A response that its taker keeps, and so passes the cache by."""
    ((_, (ear_pass,)),) = _passes([setup], signal)
    sound = render(setup, signal, sound_seed)[0]
    return ear_pass.respond(sound, list(ear_pass.listeners), ear_seed.child("ear"), {})[0]


class Booth:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._recent: LRUCache[str, Neurogram] = LRUCache(_RECENT_BYTES, _size_bytes)

    def play(self, setups: Sequence[Setup], signal: bool, seed: Seed) -> dict[int, Heard]:
        """One interval of target or reference, by the index of each setup that listens."""
        heard = {}
        for setup, passes in _passes(setups, signal):
            sound, notes = render(setup, signal, seed)
            aided: dict[str, Sound] = {}
            done: list[dict[str, Neurogram]] = []
            for ear_pass in passes:
                finer = {} if (source := ear_pass.source(passes)) is None else done[source]
                responses = self._respond(ear_pass, sound, seed.child("ear"), aided, finer)
                done.append(responses)
                for index in ear_pass.takers:
                    response = responses[setups[index].parts.listener.content_key]
                    heard[index] = Heard(sound, {**notes, **setups[index].played[signal]}, response)
        return heard

    def remembers(self, setups: Sequence[Setup], signal: bool, seed: Seed) -> bool:
        """Whether `play` would find every response in the cache."""
        return all(
            self._cache.has("responses", key)
            for setup, passes in _passes(setups, signal)
            for ear_pass in passes
            for key in ear_pass.keys(render(setup, signal, seed)[0], seed.child("ear")).values()
        )

    def _respond(
        self,
        ear_pass: _Pass,
        sound: Sound,
        seed: Seed,
        aided: dict[str, Sound],
        finer: dict[str, Neurogram],
    ) -> dict[str, Neurogram]:
        kept = ear_pass.cost(sound.duration_ms).bytes_per_response > 0
        keys = ear_pass.keys(sound, seed) if kept else {}
        responses = {name: found for name, key in keys.items() if (found := self._recall(key))}
        if missing := [name for name in ear_pass.listeners if name not in responses]:
            if finer:
                fresh = [ear_pass.periphery.summed(finer[n], ear_pass.bin_ms) for n in missing]
            else:
                fresh = ear_pass.respond(sound, missing, seed, aided)
            for name, response in zip(missing, fresh, strict=True):
                responses[name] = response = _shareable(response)
                if kept:
                    self._cache.put("responses", keys[name], packed([response]))
                    self._remember(keys[name], response)
        return responses

    def _recall(self, key: str) -> Neurogram | None:
        response = self._recent.get(key)
        if response is None and (arrays := self._cache.get("responses", key)):
            self._remember(key, response := _shareable(unpacked(arrays)))
        return response

    def _remember(self, key: str, response: Neurogram) -> None:
        if _size_bytes(response) <= _RECENT_BYTES:
            self._recent[key] = response


def render(setup: Setup, signal: bool, seed: Seed) -> tuple[Sound, dict[str, float]]:
    notes: dict[str, float] = {}
    return setup.parts.stimulus(signal).render(setup.rate_hz, seed.child("sound"), notes), notes


def _size_bytes(response: Neurogram) -> int:
    return response.counts.nbytes


def _shareable(response: Neurogram) -> Neurogram:
    """Observers share a response, so none may write to it. It has the order in memory that it
    would have from the cache, since the rounding of a sum can depend on that."""
    if not response.counts.flags.c_contiguous:
        response = replace(response, counts=np.ascontiguousarray(response.counts))
    response.counts.flags.writeable = False
    return response
