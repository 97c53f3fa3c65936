"""Vesicle release, redocking and refractoriness, with a fibre in each lane.

A docked site releases when the integral of the synapse's rate has grown by a random amount.
Times and integrals are those of `events`.
"""

import numpy as np

from hearsim.base.jit import inlined
from hearsim.base.simd.elementary import LOG2_E, exp2
from hearsim.base.simd.vectors import (
    Floats,
    Mask,
    Record,
    any_lane,
    broadcast,
    floor,
    fma,
    lanes,
    load,
    maximum,
    minimum,
    store,
    where,
)
from hearsim.periphery.grid import BLOCK, RATE_HZ, STEP
from hearsim.periphery.nerve.kernels.draws import STREAM, advance, exponential
from hearsim.periphery.nerve.kernels.events import NEVER, emit, integrate, search

SITES = 4
REDOCKING_REST = 14e-3 * RATE_HZ
REDOCKING_JUMP = 0.4e-3 * RATE_HZ
REDOCKING_PER_SPONT_HZ = 0.02e-3 * RATE_HZ
REDOCKING_DECAY = LOG2_E / (60e-3 * RATE_HZ)
BRISK_HZ = 100.0  # Above this rate, the relative refractory period shrinks in proportion.
LONGEST_PAST = 10 * RATE_HZ  # Nothing earlier leaves a trace, and float32 times stay whole.

TERMINAL = np.dtype(
    [
        ("spont_rate_hz", lanes()),
        ("abs_refractory", lanes()),
        ("rel_refractory", lanes()),
        ("stream", STREAM),
        ("docks_at", lanes(SITES)),
        ("need", lanes(SITES)),  # the integral still wanted after this block
        ("releases_at", lanes(SITES)),
        ("release_rate_hz", lanes(SITES)),
        ("last_release", lanes()),
        ("excess", lanes()),  # of the mean redocking time over its resting value
        ("decays_from", lanes()),
        ("recovers_at", lanes()),
    ]
)


@inlined
def fire(
    terminal: Record,
    scratch: Record,
    sound_start: int,
    samples: int,
    fibres: Record,
    spikes: Record,
    count: int,
) -> int:
    """Add this block's spikes to the `count` in `spikes`, and give the new count."""
    begin, end = max(sound_start, 0), min(sound_start + samples, BLOCK)
    if begin >= end:
        return count
    span = integrate(scratch, begin, end)
    if sound_start >= 0:
        _run_in(terminal, scratch, begin)
    for site in range(SITES):
        docks_at, need = load(terminal.docks_at, site), load(terminal.need, site)
        _book(terminal, site, docks_at < NEVER, docks_at, search(scratch, span, docks_at, need))
    while True:
        now = _next_release(terminal)
        due = now < end
        if not any_lane(due):
            break
        site, docks_at, need, spiked = _release(terminal, now, due)
        found = search(scratch, span, docks_at, need)
        for i in range(SITES):
            _book(terminal, i, due & (site == i), docks_at, found)
        count = emit(scratch, spiked, now, sound_start, fibres, spikes, count)
    for site in range(SITES):
        store(terminal.docks_at, load(terminal.docks_at, site) - BLOCK, site)
    store(terminal.last_release, load(terminal.last_release) - BLOCK)
    store(terminal.decays_from, load(terminal.decays_from) - BLOCK)
    store(terminal.recovers_at, load(terminal.recovers_at) - BLOCK)
    return count


@inlined
def _run_in(terminal: Record, scratch: Record, begin: int) -> None:
    """Start each site with a release in the past, and run up to the sound at its first rate.

    The published code looks back no further than the sound lasts, so a short sound meets empty
    sites and refractory fibres. Here the state at the start does not depend on the duration.
    """
    row, within = divmod(begin, STEP)
    before, after = load(scratch.rates_hz, row), load(scratch.rates_hz, row + 1)
    rate_hz = fma(after - before, within / STEP, before)
    excess = fma(load(terminal.spont_rate_hz), REDOCKING_PER_SPONT_HZ, -REDOCKING_JUMP)
    interval = SITES * RATE_HZ / maximum(rate_hz, 0.1) + excess + REDOCKING_REST
    for site in range(SITES):
        ago = floor(interval * exponential(terminal.stream, site))
        ago = minimum(maximum(ago, 1.0), LONGEST_PAST)
        _book(terminal, site, ago > 0.0, broadcast(-NEVER), (begin - ago, rate_hz, broadcast(0.0)))
    advance(terminal.stream, SITES, rate_hz >= 0.0)
    store(terminal.excess, excess)
    store(terminal.decays_from, broadcast(NEVER))
    store(terminal.last_release, broadcast(-NEVER))
    store(terminal.recovers_at, broadcast(-NEVER))
    while True:
        now = _next_release(terminal)
        due = now < begin
        if not any_lane(due):
            break
        site, docks_at, need, _ = _release(terminal, now, due)
        left = maximum(need - rate_hz * maximum(begin - docks_at, 0.0), 0.0)
        found = docks_at + floor(need / rate_hz), rate_hz, left
        for i in range(SITES):
            _book(terminal, i, due & (site == i), docks_at, found)


@inlined
def _next_release(terminal: Record) -> Floats:
    now = load(terminal.releases_at, 0)
    for site in range(1, SITES):
        now = minimum(now, load(terminal.releases_at, site))
    return now


@inlined
def _release(terminal: Record, now: Floats, due: Mask) -> tuple[Floats, Floats, Floats, Mask]:
    """Release where `due`. Gives the site, when it redocks, its new need, and where it spiked."""
    last, decays_from = load(terminal.last_release), load(terminal.decays_from)
    excess = load(terminal.excess) * exp2(minimum(decays_from - now, 0.0) * REDOCKING_DECAY)
    site, rate_hz = broadcast(0.0), broadcast(0.0)
    for i in range(SITES):
        docked = load(terminal.docks_at, i)
        jump = REDOCKING_JUMP * exp2((docked - now) * REDOCKING_DECAY)
        excess = excess + where((last < docked) & (docked <= now), jump, 0.0)
        releasing = load(terminal.releases_at, i) == now
        site = where(releasing, i, site)
        rate_hz = where(releasing, load(terminal.release_rate_hz, i), rate_hz)
    docks_at = now + 1.0 + floor((excess + REDOCKING_REST) * exponential(terminal.stream, 0))
    need = (SITES * RATE_HZ) * exponential(terminal.stream, 1)

    spiked = due & (now >= load(terminal.recovers_at))
    relative = load(terminal.rel_refractory) * minimum(BRISK_HZ / rate_hz, 1.0)
    refractory = fma(relative, exponential(terminal.stream, 2), load(terminal.abs_refractory))
    advance(terminal.stream, 3, due)

    # The mean redocking time holds still until the first site has redocked.
    next_decay = minimum(maximum(decays_from, now), docks_at)
    store(terminal.decays_from, where(due, next_decay, decays_from))
    store(terminal.excess, where(due, excess, load(terminal.excess)))
    store(terminal.last_release, where(due, now, last))
    store(terminal.recovers_at, where(spiked, now + refractory, load(terminal.recovers_at)))
    return site, docks_at, need, spiked


@inlined
def _book(terminal: Record, site: int, chosen: Mask, docks_at: Floats, found: Floats) -> None:
    releases_at, rate_hz, need = found
    _update(terminal.docks_at, site, chosen, docks_at)
    _update(terminal.releases_at, site, chosen, releases_at)
    _update(terminal.release_rate_hz, site, chosen, rate_hz)
    _update(terminal.need, site, chosen, need)


@inlined
def _update(field: Record, site: int, chosen: Mask, value: Floats) -> None:
    store(field, where(chosen, value, load(field, site)), site)
