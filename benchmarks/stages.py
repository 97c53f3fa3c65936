"""Each stage of the whole nerve beside its arithmetic bound.

The bound is the stage's vector operations, counted as it runs, at the processor's best rate.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from llvmlite import ir
from numba.core.base import BaseContext

from benchmarks.measure import cpu_s
from benchmarks.nerve import SECONDS, noise
from hearsim.base.simd import vectors as simd
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import fma, load, store
from hearsim.periphery import Bruce2018
from hearsim.periphery.nerve.kernels import bruce, cochlea, sector
from hearsim.periphery.nerve.kernels.power_law import adapt

_STAGES = {
    "Middle ear": (cochlea, "transmit"),
    "Cochlea and hair cells": (cochlea, "_transduce"),
    "Mapping and decimation": (bruce, "feed"),
    "Synapse": (bruce.BruceSector, "advance"),
    "Counting spikes": (sector, "tally"),
}
_FREE = (simd.load, simd.load_from, simd.store, simd.broadcast, simd.bits_of, simd.from_bits)
_BY_LANE = (simd.gather, simd.scatter)
_OPERATIONS = np.zeros(1, np.int64)


@numba.njit(error_model="numpy", _nrt=False)
def _power_law(bundles, place_of_bundle, fibres, channels, block, samples, scratches, spikes):
    """The synapse without its second half."""
    for i in range(len(bundles)):
        channel = channels[place_of_bundle[i]]
        adapt(bundles[i].synapse, bruce.NOISY_PATH, channel, block, scratches[0].rates_hz)
    return 0


def _by_stage(meter: Callable[[], float], repeats: int) -> dict[str, float]:
    """How far `meter` moves in each stage, at the least."""
    ear, sound = Bruce2018(), noise(SECONDS)

    def once(**replaced: Callable[..., Any]) -> Counter[str]:
        spent: Counter[str] = Counter()

        def metered(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
            def call(*arguments: Any) -> Any:
                start, result = meter(), function(*arguments)
                spent[stage] += meter() - start
                return result

            return call

        with ExitStack() as patches:
            for stage, (owner, name) in _STAGES.items():
                function = replaced.get(name, getattr(owner, name))
                patches.enter_context(patch.object(owner, name, metered(stage, function)))
            metered("Whole nerve", ear.neurogram)(sound)
        return spent

    runs = [once() for _ in range(repeats)]
    least = {stage: min(run[stage] for run in runs) for stage in runs[0]}
    power_law = min(once(advance=_power_law)["Synapse"] for _ in range(repeats))
    stages = {stage: least[stage] for stage in list(_STAGES)[:3]}
    stages["Power law and its noise"] = power_law
    stages["Release and refractoriness"] = least["Synapse"] - power_law
    return stages | {stage: least[stage] for stage in ("Counting spikes", "Whole nerve")}


def _count_operations() -> None:
    """Compile the kernels so that each vector operation adds to _OPERATIONS, and print them."""
    get_function = BaseContext.get_function

    def counting(context: Any, function: Any, signature: Any, **options: Any) -> Any:
        lower = get_function(context, function, signature, **options)
        key = getattr(function, "typing_key", function)
        on_vectors = any(isinstance(each, simd._Vector) for each in signature.args)
        if (
            not on_vectors
            or key.__module__ not in (simd.__name__, "_operator", "builtins")
            or key in _FREE
        ):
            return lower

        def counted(builder: Any, *operands: Any) -> Any:
            word = ir.IntType(64)
            total = builder.inttoptr(word(_OPERATIONS.ctypes.data), word.as_pointer())
            added = word(LANES if key in _BY_LANE else 1)
            builder.store(builder.add(builder.load(total), added), total)
            return lower(builder, *operands)

        return counted

    with patch.object(BaseContext, "get_function", counting):
        print(json.dumps(_by_stage(lambda: int(_OPERATIONS[0]), repeats=1)))


@numba.njit(_nrt=False)
def _flat_out(memory, turns):
    """Sixteen independent operations a turn, half of them additions, which have their own units."""
    x = load(memory)
    a, b, c, d = load(memory, 1), load(memory, 2), load(memory, 3), load(memory, 4)
    e, f, g, h = load(memory, 5), load(memory, 6), load(memory, 7), load(memory, 8)
    i, j, k, m, n, o, p, q = a, b, c, d, e, f, g, h
    for _ in range(turns):
        a, b, c, d = fma(a, x, x), fma(b, x, x), fma(c, x, x), fma(d, x, x)
        e, f, g, h = fma(e, x, x), fma(f, x, x), fma(g, x, x), fma(h, x, x)
        i, j, k, m, n, o, p, q = i + x, j + x, k + x, m + x, n + x, o + x, p + x, q + x
    store(memory, a + b + c + d + e + f + g + h + i + j + k + m + n + o + p + q)


def _operations_per_s() -> float:
    turns = 20_000_000
    times = [cpu_s(lambda: _flat_out(np.zeros((9, LANES), np.float32), turns)) for _ in range(6)]
    return 16 * turns / min(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:  # so that the counting kernels are never kept
        script = "from benchmarks import stages; stages._count_operations()"
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        counts = json.loads(
            subprocess.check_output([sys.executable, "-c", script], env=environment)
        )
    rate = _operations_per_s()
    print(f"At best {rate / 1e9:.1f} billion operations a second, on {LANES} lanes\n")
    print("| Stage | Operations | Bound | Time |\n|---|---|---|---|")
    for stage, seconds in _by_stage(time.process_time, repeats=6).items():
        count = counts[stage]
        bound = f"{count / 1e6:.0f} million | {1000 * count / rate:.1f} ms" if count else "scalar |"
        print(f"| {stage} | {bound} | {1000 * seconds:.0f} ms |")
