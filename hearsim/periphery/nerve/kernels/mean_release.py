"""The sites and refractoriness of `release`, for many like fibres, with such a group in each lane.

`expect` advances the group's mean state by one step of the synapse. The sites are independent but
for the redocking time, so that state is small. The group's counts stray from their mean, and
`expect` also gives the linear prediction of that from the earlier counts, as a Kalman filter would.
`observe` then takes what was not predicted. So the counts have the covariance of real fibres, with
no hidden noise that could ask for a negative count.

Times are in steps. Means are for one fibre, and deviations for the whole group.
"""

import numpy as np

from hearsim.base.jit import inlined
from hearsim.base.simd.elementary import LOG2_E, exp2
from hearsim.base.simd.vectors import (
    Floats,
    Record,
    broadcast,
    fma,
    lanes,
    load,
    maximum,
    minimum,
    store,
)
from hearsim.base.units import FloatArray
from hearsim.periphery.grid import RATE_HZ, STEP
from hearsim.periphery.nerve.kernels.release import (
    BRISK_HZ,
    LONGEST_PAST,
    REDOCKING_DECAY,
    REDOCKING_JUMP,
    REDOCKING_PER_SPONT_HZ,
    REDOCKING_REST,
    SITES,
)

HAZARD_PER_HZ = STEP / RATE_HZ / SITES
"""From the synapse's rate to a docked site's hazard in one step."""
_AGES = 7  # steps after a spike that an absolute refractory period can reach
_REST, _JUMP = REDOCKING_REST / STEP, REDOCKING_JUMP / STEP
_FADING = REDOCKING_DECAY * STEP / LOG2_E
_KEPT = 2 ** (-REDOCKING_DECAY * STEP)
_LEAST_HAZARD, _MOST_HAZARD = 1e-10, 20.0  # Both keep products clear of denormals.

REFRACTORINESS = np.dtype([("absolute", lanes(_AGES)), ("relative_ends", lanes())])
"""The share still refractory at each age, and the chance that a relative period ends in a step."""
# Fibres that have spiked lately: those in a relative period, then the others by age, then all that
# are refractory. Only the sum of the two periods matters, so the relative one can come first.
_COHORTS = np.dtype([("fibres", lanes(_AGES + 2)), ("docked", lanes(_AGES + 2))])
_ALL = _AGES + 1
_STEP_NOTES = ("stays", "redocks", "slow", "left", "gain", "predicted", "left_change")
MEAN_TERMINAL = np.dtype(
    [
        ("spont_rate_hz", lanes()),
        ("empty", lanes()),  # the share of sites
        ("wait", lanes()),  # the mean redocking time of the empty sites
        ("excess", lanes()),  # of the redocking time of a site that releases now
        ("own_excess", lanes()),  # the part that one site has caused, counted while it is docked
        ("depletion", lanes()),  # relative change of the docked sites with 1 SD of fractional noise
        ("cohorts", _COHORTS),
        ("docked_deviation", lanes()),
        ("excess_deviation", lanes()),
        ("wait_deviation", lanes()),
        ("cohort_deviations", _COHORTS),
        ("explained", lanes()),  # the variance of `docked_deviation`, for one fibre
        *[(name, lanes()) for name in _STEP_NOTES],  # from `expect` to `observe`
    ]
)


def still_refractory(abs_refractory: FloatArray) -> FloatArray:
    """Fibre x age, for periods in steps. A spike and a release may lie anywhere in their steps."""
    margin = np.clip(abs_refractory[:, None] - np.arange(1, _AGES + 1), -1, 1)
    return np.asarray(0.5 + margin - margin * np.abs(margin) / 2)


@inlined
def run_in(terminal: Record, refractoriness: Record, hazard: Floats) -> None:
    """The mean of `release._run_in`: each site last began to redock a random time ago."""
    first_excess = fma(load(terminal.spont_rate_hz), REDOCKING_PER_SPONT_HZ / STEP, -_JUMP)
    wait = first_excess + _REST
    interval = 1.0 / maximum(hazard, 0.1 * HAZARD_PER_HZ) + wait
    settling = hazard + 1.0 / wait
    settled = 1.0 / (wait * settling)
    unsettled = _remaining(settling, interval)
    unfaded = _remaining(broadcast(_FADING), interval)
    docked = settled * (1.0 - unsettled)
    redockings = (1.0 - settled) * (1.0 - unfaded) * (1 / _FADING)
    redockings = (redockings + settled * (unfaded - unsettled) / (settling - _FADING)) / wait
    # The first excess fades from the earliest of the four sites, about twice as long ago.
    excess = first_excess * _remaining(broadcast(_FADING), 2.0 * interval)
    excess = fma(redockings, SITES * _JUMP, excess)
    store(terminal.empty, maximum(1.0 - docked, _LEAST_HAZARD))
    store(terminal.wait, excess + _REST)
    store(terminal.excess, excess)
    store(terminal.own_excess, docked * excess * (1 / SITES))
    releases = SITES * fma(hazard, docked, 1.0 / interval)
    for _ in range(4 * _AGES):
        spikes = releases * (1.0 - load(terminal.cohorts.fibres, _ALL))
        change = broadcast(1.0), broadcast(0.0), _slow_share(hazard)
        _age(terminal.cohorts, refractoriness, spikes, spikes * docked * (SITES - 1), change)


@inlined
def _remaining(rate: Floats, interval: Floats) -> Floats:
    """The mean of exp(-rate t), for an exponential t with mean `interval` that is cut short."""
    ratio = rate * interval
    return fma(ratio, exp2((rate + 1.0 / interval) * (-LOG2_E * LONGEST_PAST / STEP)), 1.0) / (
        ratio + 1.0
    )


@inlined
def _slow_share(hazard: Floats) -> Floats:
    """A shortened relative period is taken as the whole one for this share, and none otherwise."""
    return (BRISK_HZ * HAZARD_PER_HZ) / maximum(hazard, BRISK_HZ * HAZARD_PER_HZ)


@inlined
def expect(
    terminal: Record, refractoriness: Record, hazard: Floats, hazard_sd: Floats, drift: Floats
) -> tuple[Floats, Floats, Floats]:
    """A fibre's chance of a spike, the group's predicted deviation, and a fibre's variance left.

    `drift` is what the fractional noise adds to the sum of the group's hazards.
    """
    # Fibres whose noise is high have fewer sites docked, which lowers the mean.
    hazard = fma(hazard_sd, load(terminal.depletion), hazard)
    hazard = minimum(maximum(hazard, _LEAST_HAZARD), _MOST_HAZARD)
    odds = hazard * fma(hazard, fma(hazard, fma(hazard, 1 / 24, 1 / 6), 0.5), 1.0)  # exp - 1
    stays = 1.0 / (odds + 1.0)
    releases, docked = odds * stays, 1.0 - load(terminal.empty)

    # The docked sites of the fibres that are ready to spike are taken to be binomial.
    ready = maximum(1.0 - load(terminal.cohorts.fibres, _ALL), 1e-6)
    stock = maximum(fma(docked, SITES, -load(terminal.cohorts.docked, _ALL)), 1e-9)
    each = minimum(stock / ready, SITES)
    one = each * releases * (1 / SITES)
    none = 1.0 - one
    none_of_three, up_to_three = none * none * none, fma(none, none, none + 1.0)
    chance = one * (up_to_three + none_of_three)
    spikes, slope = ready * chance, releases * none_of_three
    left = each * stays * up_to_three / (up_to_three + none_of_three)  # docked after a spike

    # The same, linearised.
    unready, deviation = (
        load(terminal.cohort_deviations.fibres, _ALL),
        load(terminal.docked_deviation),
    )
    surplus = fma(each, unready, deviation - load(terminal.cohort_deviations.docked, _ALL))
    push = stays * drift
    predicted = fma(slope, surplus, fma(stock * none_of_three, push, -(chance * unready)))
    store(terminal.left_change, stays * one * up_to_three * surplus)
    deviation = fma(deviation, stays, -SITES * docked * push)

    # What the counts so far explain comes off the variance, and off its covariance with the sites.
    explained, seen = load(terminal.explained), slope * ready
    variance = maximum(spikes * none_of_three * none - seen * seen * explained, 0.01 * spikes)
    covariance = -stays * fma(slope * stock, each * (1 / SITES), seen * explained)
    gain = covariance / variance

    redocks, deviation = _cycle_sites(terminal, releases, stays, hazard_sd, deviation)
    unfilled, slow = 1.0 - redocks, _slow_share(hazard)
    explained = fma(stays * stays, explained, gain * covariance)
    store(terminal.explained, explained * unfilled * unfilled)
    store(terminal.docked_deviation, deviation)
    _age(terminal.cohorts, refractoriness, spikes, spikes * left, (stays, redocks, slow))
    store(terminal.stays, stays)
    store(terminal.redocks, redocks)
    store(terminal.slow, slow)
    store(terminal.left, left)
    store(terminal.gain, gain * unfilled)
    store(terminal.predicted, predicted)
    return spikes, predicted, variance


@inlined
def _cycle_sites(
    terminal: Record, releases: Floats, stays: Floats, hazard_sd: Floats, deviation: Floats
) -> tuple[Floats, Floats]:
    """Release, then redock. Gives an empty site's chance of that, and the docked `deviation`."""
    docked, wait = 1.0 - load(terminal.empty), load(terminal.wait)
    excess, own = load(terminal.excess), load(terminal.own_excess)
    empty = fma(releases, docked, load(terminal.empty))
    fresh = releases / empty
    others = fma(excess, 1 - 1 / SITES, _REST)
    wait = fma(fresh, fma(docked, others - wait, own), wait)
    redocks = 1.0 / (wait + 0.5)  # Taking turns with release would shorten a cycle by half a step.
    redocked = redocks * empty
    own = fma(redocks, fma(excess, 1 / SITES, -(own * stays)), own * stays)
    store(terminal.own_excess, fma(redocked, _JUMP, own) * _KEPT)
    store(terminal.excess, fma(redocked, SITES * _JUMP, excess) * _KEPT)
    store(terminal.wait, wait)
    store(terminal.empty, empty - redocked)
    lasting = docked * stays * (1.0 - redocks) / fma(docked, stays, redocked)
    store(terminal.depletion, (load(terminal.depletion) - hazard_sd) * lasting)

    delay = load(terminal.wait_deviation)
    delay = fma(fresh * docked, load(terminal.excess_deviation) - delay, delay)
    store(terminal.wait_deviation, delay)
    return redocks, fma(-redocks, fma(SITES * redocked, delay, deviation), deviation)


@inlined
def observe(terminal: Record, refractoriness: Record, surprise: Floats) -> None:
    """Update the group's state with the spikes of this step beyond those that `expect`
    predicted."""
    spikes = load(terminal.predicted) + surprise
    deviation = fma(load(terminal.gain), surprise, load(terminal.docked_deviation))
    store(terminal.docked_deviation, deviation)
    # Each spike stands for a redocking, and so lengthens the later ones.
    store(terminal.excess_deviation, fma(spikes, _JUMP, load(terminal.excess_deviation) * _KEPT))
    left = fma(spikes, load(terminal.left), load(terminal.left_change))
    change = load(terminal.stays), load(terminal.redocks), load(terminal.slow)
    _age(terminal.cohort_deviations, refractoriness, spikes, left, change)


@inlined
def _age(
    cohorts: Record, refractoriness: Record, spikes: Floats, left: Floats, change: Floats
) -> None:
    """One step on, with new `spikes` whose fibres have `left` sites docked between them."""
    stays, redocks, slow = change
    keep, refill = fma(stays, -redocks, stays), SITES * redocks
    left = fma(spikes, refill, fma(left, -redocks, left))
    waiting = load(cohorts.fibres, 0)
    stock = fma(load(cohorts.docked, 0), keep, waiting * refill)
    ends = load(refractoriness.relative_ends)
    moved_fibres, moved_docked = (
        fma(waiting, ends, -(spikes * slow)),
        fma(stock, ends, -(left * slow)),
    )
    all_fibres, all_docked = waiting - moved_fibres, stock - moved_docked
    store(cohorts.fibres, all_fibres, 0)
    store(cohorts.docked, all_docked, 0)
    fibres, docked = spikes + moved_fibres, left + moved_docked
    for age in range(1, _AGES + 1):
        next_fibres, next_docked = load(cohorts.fibres, age), load(cohorts.docked, age)
        store(cohorts.fibres, fibres, age)
        store(cohorts.docked, docked, age)
        share = load(refractoriness.absolute, age - 1)
        all_fibres, all_docked = fma(fibres, share, all_fibres), fma(docked, share, all_docked)
        fibres, docked = next_fibres, fma(next_docked, keep, next_fibres * refill)
    store(cohorts.fibres, all_fibres, _ALL)
    store(cohorts.docked, all_docked, _ALL)
